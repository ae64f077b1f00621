from .catalogue import draw_gallery as draw_gallery
