# The extension has one class of each kind per scalar type. These stand for all four.

from collections.abc import Callable, Sequence
from typing import Any, type_check_only

from numpy.typing import NDArray

version: str
constant_atom_scale: int
criterion_names: list[str]
method_names: list[str]
gap_basis_names: list[str]
route_names: list[str]
stop_reason_names: list[str]

@type_check_only
class Prepared:
    matrix: NDArray[Any]

@type_check_only
class Fit:
    route: int
    atoms: int
    support: NDArray[Any]
    values: NDArray[Any]
    intercept: complex
    residual_norm: float
    stop_reason: int
    steps: NDArray[Any]
    residual_norms: NDArray[Any]
    residual: NDArray[Any]
    intercepts: NDArray[Any]
    def path_atoms(self) -> NDArray[Any]: ...
    def coef(self) -> NDArray[Any]: ...
    def coef_path(self) -> NDArray[Any]: ...

@type_check_only
class Codes:
    route: int
    atoms: int
    offsets: NDArray[Any]
    step_offsets: NDArray[Any]
    support: NDArray[Any]
    values: NDArray[Any]
    intercept: NDArray[Any]
    residual_norm: NDArray[Any]
    stop_reason: NDArray[Any]
    @staticmethod
    def concatenate(pieces: Sequence[Codes], /) -> Codes: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: int) -> Fit: ...
    def retrace(self, index: int, atoms: object, signals: object, options: object) -> Fit: ...

@type_check_only
class Reduction:
    def __add__(self, other: Reduction, /) -> Reduction: ...
    def solve(self, method: int, options: tuple[object, ...], is_single: bool, /) -> Any: ...

def reduce(
    atoms: object, signals: object, options: tuple[object, ...], first_row: int, /
) -> Reduction: ...
def validate(method: int, options: tuple[object, ...], /, *shape: int) -> None: ...
def require_memory(size: float, purpose: str, /) -> None: ...

_Listener = Callable[[int, int, str], object] | None

def set_listener(listener: _Listener, /) -> _Listener: ...
def try_solve(
    method: int, atoms: object, signals: object, options: tuple[object, ...], /
) -> Any: ...
def choose_size(
    method: int,
    atoms: object,
    signal: object,
    options: tuple[object, ...],
    criterion: int,
    folds: int,
    seed: int,
    splits: list[tuple[NDArray[Any], NDArray[Any]]],
    /,
) -> tuple[Fit, NDArray[Any], NDArray[Any], NDArray[Any], bool]: ...
def prepare(matrix: NDArray[Any], is_gram: bool, /) -> Prepared: ...
def config() -> dict[str, Any]: ...
def restore(
    image: NDArray[Any], known: NDArray[Any] | None, /, *options: object
) -> NDArray[Any]: ...
def estimate_noise(image: NDArray[Any], per_channel: bool, /) -> float | NDArray[Any]: ...
def learn_dictionary(signals: NDArray[Any], /, *options: object) -> NDArray[Any]: ...
def gabor_mp(
    signal: NDArray[Any], windows: list[int], /, *options: object
) -> tuple[NDArray[Any], float, int, str]: ...
def reconstruct(table: NDArray[Any], length: int, /) -> NDArray[Any]: ...
def fill_gaps(
    series: NDArray[Any], basis: object, /, *options: object
) -> tuple[NDArray[Any], float, float, float]: ...
