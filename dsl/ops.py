"""The one table of IR operations.

Every operand of an elementwise operation has the same value type, except `where`'s condition; the
front end inserts the casts. Operations with no row here (`mean`, `any`, `clamp`, `rsqrt`, small
integer powers, ...) are written in terms of these.
"""

from enum import Enum, auto, unique


class Kind(Enum):
    LEAF = auto()  # No operands.
    ELEMENTWISE = auto()  # The result has its operands' type (`cast` aside).
    PREDICATE = auto()  # Elementwise, and the result is a mask.
    REDUCER = auto()
    MATMUL = auto()


@unique
class Op(Enum):
    """An operation: its name, its kind, and roughly how many vector instructions it costs."""

    CONST = "const", Kind.LEAF, 0  # attr: the bool, int or float, exact in the node's type.
    SCALAR = "scalar", Kind.LEAF, 0  # attr: the parameter's name.
    SIZE = "size", Kind.LEAF, 0  # attr: the axis.
    INDEX = "index", Kind.LEAF, 1  # attr: the axis. Over `...` it counts in C order.
    LOAD = "load", Kind.LEAF, 1  # attr: the parameter's name. Its value before any store.
    TAKE = "take", Kind.LEAF, 1  # attr: a Lookup.

    # attr: an element type. Rounds or saturates to it; the result has its value type.
    CAST = "cast", Kind.ELEMENTWISE, 1
    WHERE = "where", Kind.ELEMENTWISE, 1  # On values of any type, masks too.

    # On floats and integers.
    ADD = "add", Kind.ELEMENTWISE, 1
    SUB = "sub", Kind.ELEMENTWISE, 1
    MUL = "mul", Kind.ELEMENTWISE, 1
    NEG = "neg", Kind.ELEMENTWISE, 1
    ABS = "abs", Kind.ELEMENTWISE, 1
    SIGN = "sign", Kind.ELEMENTWISE, 4  # Zeros and NaN map to themselves.
    MINIMUM = "minimum", Kind.ELEMENTWISE, 2  # `a` if a < b or a is NaN, else `b`.
    MAXIMUM = "maximum", Kind.ELEMENTWISE, 2  # `a` if a > b or a is NaN, else `b`.
    # On i64 it wraps, and a negative exponent gives 0 unless the base is 1 or -1.
    POW = "pow", Kind.ELEMENTWISE, 60

    # On floats.
    DIV = "div", Kind.ELEMENTWISE, 6
    SQRT = "sqrt", Kind.ELEMENTWISE, 8
    FMA = "fma", Kind.ELEMENTWISE, 1  # Rounds once on every target.
    # Made by dsl/fusion.py, and fused where there is FMA: a * b + c, a * b - c and c - a * b.
    MUL_ADD = "mul_add", Kind.ELEMENTWISE, 1
    MUL_SUB = "mul_sub", Kind.ELEMENTWISE, 1
    NEG_MUL_ADD = "neg_mul_add", Kind.ELEMENTWISE, 1
    COPY_SIGN = "copy_sign", Kind.ELEMENTWISE, 1
    FLOOR = "floor", Kind.ELEMENTWISE, 1
    CEIL = "ceil", Kind.ELEMENTWISE, 1
    ROUND = "round", Kind.ELEMENTWISE, 1  # To nearest even.
    EXP = "exp", Kind.ELEMENTWISE, 14
    EXP_NON_POSITIVE = "exp_non_positive", Kind.ELEMENTWISE, 12  # Made by dsl/fusion.py.
    EXPM1 = "expm1", Kind.ELEMENTWISE, 20
    LOG = "log", Kind.ELEMENTWISE, 22
    LOG1P = "log1p", Kind.ELEMENTWISE, 28
    TANH = "tanh", Kind.ELEMENTWISE, 25
    ERF = "erf", Kind.ELEMENTWISE, 25
    ERFC = "erfc", Kind.ELEMENTWISE, 35
    # The prelude's own: erfc(-x / sqrt(2)) / 2, within 3 ULP for x >= 0 and 6 + 3 * x**2 below.
    NORMAL_CDF = "normal_cdf", Kind.ELEMENTWISE, 24
    # Likewise: x / (1 + exp(-z)) within 5 ULP, for z of the sign of x and x >= -1e4.
    GATE = "gate", Kind.ELEMENTWISE, 22
    SIN = "sin", Kind.ELEMENTWISE, 25
    COS = "cos", Kind.ELEMENTWISE, 25

    # On integers, with NumPy's meaning. A zero divisor gives 0. A shift by a negative count or by
    # the value type's width or more shifts every bit out.
    FLOOR_DIV = "floor_div", Kind.ELEMENTWISE, 25
    MOD = "mod", Kind.ELEMENTWISE, 28
    SHIFT_LEFT = "shift_left", Kind.ELEMENTWISE, 2
    SHIFT_RIGHT = "shift_right", Kind.ELEMENTWISE, 2

    # On integers and masks.
    AND = "and", Kind.ELEMENTWISE, 1
    OR = "or", Kind.ELEMENTWISE, 1
    XOR = "xor", Kind.ELEMENTWISE, 1
    NOT = "not", Kind.ELEMENTWISE, 1

    # On floats and integers; `a > b` is `b < a`.
    EQ = "eq", Kind.PREDICATE, 1
    NE = "ne", Kind.PREDICATE, 1
    LT = "lt", Kind.PREDICATE, 1
    LE = "le", Kind.PREDICATE, 1
    # On floats.
    IS_NAN = "is_nan", Kind.PREDICATE, 1
    IS_FINITE = "is_finite", Kind.PREDICATE, 2

    # attr: a Reduction. On floats and integers. An integer sum, argmax and argmin give i64; the
    # others give their operand's type. dsl/fusion.py makes sums of the product of two operands.
    SUM = "sum", Kind.REDUCER, 1
    MAX = "max", Kind.REDUCER, 2
    MIN = "min", Kind.REDUCER, 2
    ARGMAX = "argmax", Kind.REDUCER, 3
    ARGMIN = "argmin", Kind.REDUCER, 3

    # Made by dsl/matmul.py. attr: a Reduction. The sum of products of two factors of any types,
    # each converted to the result's.
    PRODUCT = "product", Kind.MATMUL, 1

    def __init__(self, label: str, kind: Kind, cost: int) -> None:
        self.label = label
        self.kind = kind
        self.cost = cost
