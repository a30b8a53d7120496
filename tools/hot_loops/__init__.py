"""Judges SVE and RVV code without their hardware. See docs/modelled.md."""
