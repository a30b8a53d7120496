import pytest

from tools.hot_loops import model
from tools.hot_loops.machines import ARCHITECTURES
from tools.hot_loops.model import Cost
from tools.hot_loops.report import Comparison, Findings
from tools.hot_loops.spills import innermost_loops
from tools.hot_loops.trace import Disassembly, hot_loops, marked_calls

SVE, RVV = ARCHITECTURES

ASSEMBLY = """\
helper:                                 # @helper
	vs1r.v	v1, (sp)                        # vscale x 8-byte Folded Spill
	vl1r.v	v1, (sp)                        # vscale x 8-byte Folded Reload
.Lfunc_end0:
nested:                                 # @nested
# %bb.0:
	sd	s0, 8(sp)                       # 8-byte Folded Spill
.LBB1_1:                                # =>This Loop Header: Depth=1
                                        #     Child Loop BB1_2 Depth 2
	ld	a0, 0(sp)                       # 8-byte Folded Reload
.LBB1_2:                                #   Parent Loop BB1_1 Depth=1
                                        # =>  This Inner Loop Header: Depth=2
	vs4r.v	v8, (a0)                        # vscale x 32-byte Folded Spill
# %bb.3:                                #   in Loop: Header=BB1_2 Depth=2
	vl4r.v	v8, (a0)                        # vscale x 32-byte Folded Reload
	bnez	a1, .LBB1_2
# %bb.4:                                #   in Loop: Header=BB1_1 Depth=1
	ld	a1, 0(sp)                       # 8-byte Folded Reload
.LBB1_20:                               # =>This Inner Loop Header: Depth=1
	vl4re32.v	v8, (a0)
	bnez	a1, .LBB1_20
.Lfunc_end1:
calling:                                // @calling
.LBB2_1:                                // =>This Inner Loop Header: Depth=1
	ldr	z0, [sp]                        // 16-byte Folded Reload
	bl	helper
	bl	expf
	b.ne	.LBB2_1
// %bb.2:
	ldr	x30, [sp]                       // 8-byte Reload
.Lfunc_end2:
unmarked:                               // @unmarked
.LBB3_1:                                // =>This Inner Loop Header: Depth=1
	str	z0, [sp]
	b.ne	.LBB3_1
.Lfunc_end3:
"""


def own(address):
    return address < 100


def test_spills_count_only_in_innermost_loops_and_what_they_call():
    loops = [(loop.function, loop.spills) for loop in innermost_loops(ASSEMBLY)]
    assert loops == [("nested", 2), ("nested", 0), ("calling", 3), ("unmarked", 1)]


def test_a_log_gives_the_instructions_between_marks():
    def ran(address, symbol):
        return f"Trace 0: 0x7f00 [0/{address:016x}/0/0] {symbol}\n"

    log = [
        *("0x00000010:  d503201f  nop\n", ran(0x10, "main")),
        *("0x00000020:  d65f03c0  ret\n", ran(0x20, "LanewiseMark")),
        *("IN: f\n", "0x00000030:  0 add\n", "0x00000034:  0 b.ne\n", "\n", ran(0x30, "f")),
        *(ran(0x30, "f"), ran(0x20, "LanewiseMark"), ran(0x10, "main")),
        *(ran(0x20, "LanewiseMark"), ran(0x10, "main"), ran(0x20, "LanewiseMark")),
    ]
    assert list(marked_calls(log)) == [[0x30, 0x34, 0x30, 0x34], [0x10]]


def test_each_loop_of_a_call_is_found():
    trace = [1, 2, *[10, 11, 12] * 8, 3, *[20, 21] * 32, *[30] * 2, 4]
    found = [(x.start, x.trips, x.instructions) for x in hot_loops(trace, own)]
    assert found == [(2, 8, 24), (27, 32, 64)]


def test_a_trip_includes_calls_even_if_they_run_more_often():
    [loop] = hot_loops([1, *[10, 500, 501, 11, 500, 501, 12] * 6, 2], own)
    assert (loop.trips, loop.instructions) == (6, 42)
    assert loop.sample == [10, 500, 501, 11, 500, 501, 12] * loop.sampled_trips


def test_a_test_that_runs_once_more_adds_no_trip():
    [loop] = hot_loops([*[10, 11, 12, 13, 14] * 16, 10, 11, 2], own)
    assert (loop.trips, loop.instructions) == (16, 80)


def test_an_outer_loop_is_shared_among_the_inner_trips():
    [loop] = hot_loops([5, 6, 7, 8, *[10, 11] * 8] * 8, own)
    assert loop.trips == 64
    # From the first trip to the last, the outer loop goes round seven times.
    assert loop.instructions == pytest.approx(64 * (2 + 7 * 4 / 63))


def test_a_region_has_its_vector_type_and_no_calls():
    code = Disassembly(
        "0000000000000010 <f>:\n"
        "      10:      \tvsetvli\ta0, zero, e32, m4, ta, ma\n"
        "      14:      \tvfadd.vv\tv8, v8, v8\n"
        "      18:      \tjal\t0x500 <expf>\n"
        "      1c:      \tbnez\ta1, 0x14 <f+0x4>\n"
    )
    trace = [0x10, *[0x14, 0x18, 0x1C] * 4]
    [loop] = hot_loops(trace, own)
    assert model.region(RVV, code, trace, loop).splitlines() == [
        *("# LLVM-MCA-RISCV-SEW E32", "# LLVM-MCA-RISCV-LMUL M4"),
        *["vfadd.vv\tv8, v8, v8", "j there", "bnez\ta1, there"] * 3,
    ]


@pytest.mark.parametrize(
    ("name", "spills", "cycles", "faults"),
    [
        ("new T=f32", 0, 1.0, 0),
        ("new T=f32", 1, 1.0, 1),
        ("new T=f32", 0, 1.1, 1),
        ("cast S=f32,D=f16", 0, 1.1, 0),
        ("cast S=f32,D=f16", 0, 2.0, 1),
    ],
)
def test_spills_and_new_losses_are_faults(name, spills, cycles, faults):
    row = Comparison(name, Cost(1, cycles), Cost(1, 1), Cost(1, 4))
    findings = Findings(SVE.target, {name: spills}, {SVE.cpus[1]: [row]})
    assert len(list(findings.faults())) == faults
