"""Emitters: from the IR and its plans to C++."""
