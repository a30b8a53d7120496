"""The kernel language: from a spec's text to typed IR and plans. Knows no C++."""
