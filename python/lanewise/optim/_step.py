"""One step of an optimizer, which happens whole or not at all."""

from typing import Any

from torch import Tensor

from lanewise.optim._calls import Calls, Scalars

State = dict[str, Any]


class Step(Calls):
    """The optimizer gains the state that a step creates only if its calls succeed."""

    def __init__(self, states: dict[Tensor, State]) -> None:
        super().__init__()
        self._states = states
        self._created: dict[Tensor, State] = {}
        self._sparse: list[tuple[str, Tensor, list[Tensor], Scalars]] = []

    def state(self, param: Tensor) -> State:
        """The parameter's state, which is empty before its first step."""
        return self._states.get(param) or self._created.setdefault(param, {})

    def add_sparse(
        self, kernel: str, grad: Tensor, updated: list[Tensor], shared: Scalars, *counter: Tensor
    ) -> None:
        """Adds a call on only those parts of `updated`, a parameter and its state, that `grad` has.

        The kernel must change nothing where the gradient is 0.
        """
        grad = grad.coalesce()
        # With no elements, the call is checked along with the others, and its counter advances.
        param, *state = (tensor.new_empty(0) for tensor in updated)
        row = (param, grad.values().new_empty(0), *state, *counter)
        self.add(kernel, [row], shared, counted=bool(counter))
        if counter:
            repeats = sum(earlier[0] is updated[0] for _, _, earlier, _ in self._sparse)
            shared = shared | {"step": int(counter[0]) + 1 + repeats}
        self._sparse.append((kernel, grad, updated, shared))

    def run(self) -> None:
        super().run()
        self._states.update(self._created)
        for kernel, grad, updated, shared in self._sparse:
            places = tuple(grad.indices())
            param, *state = parts = [tensor[places] for tensor in updated]
            calls = Calls()
            calls.add(kernel, [(param, grad.values(), *state)], shared)
            calls.run()
            for tensor, part in zip(updated, parts, strict=True):
                tensor[places] = part
