"""How large a spec may be. docs/language.md lists the same figures."""

MAX_FILE_CHARACTERS = 1_000_000
MAX_NESTING = 1_000  # Levels of one statement's syntax tree; `a + b + c` nests to the left.
MAX_HELPER_DEPTH = 64
MAX_PARAMETERS = 64
MAX_NAMED_AXES = 16
MAX_COMBINATIONS = 256  # Of one kernel's type variables.
MAX_VALUES = 50_000  # Of one combination, with its helpers inlined.
MAX_STEPS = 500_000  # Expressions checked in one file, over all combinations and inlined helpers.
MAX_ERRORS = 100
