"""The search for a certificate. Nothing here is trusted: the prover checks what it finds."""
