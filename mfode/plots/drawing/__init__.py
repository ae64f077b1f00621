"""The primitives that plots share: styles, axes, text, glyphs and the canvas."""
