"""Muon's orthogonalisation (Jordan et al., 2024), of many matrices in a few batched products."""

from functools import cache
from itertools import combinations

import torch
from torch import distributed

Shape = tuple[int, int]
_BLOCK_ROWS = 128
_NEWTON_SCHULZ_STEPS = 4
_MOST_STACKS = 6
"""Each stack takes 28 operations. Fewer stacks would need more padding."""


def orthogonalised(stack: torch.Tensor) -> torch.Tensor:
    """Bring all singular values near 1, by Newton-Schulz steps on the Gram matrices.

    Args:
        stack: (matrices, rows, columns). Rows and columns of zeros stay zero, and change nothing.
    """
    gram = torch.bmm(stack, stack.mT)
    norm = torch.linalg.vector_norm(gram, dim=(1, 2), keepdim=True).add_(1e-30)
    gram /= norm
    constant = _constant_term(stack.shape[1], stack.device)
    product = None
    for step in range(_NEWTON_SCHULZ_STEPS):
        factor = constant.add(gram, alpha=-4.775).baddbmm_(gram, gram, alpha=2.0315)
        product = factor if product is None else torch.bmm(factor, product)
        if step < _NEWTON_SCHULZ_STEPS - 1:
            gram = torch.bmm(torch.bmm(factor, gram), factor)
    assert product is not None
    return torch.bmm(product * norm.rsqrt(), stack)


@cache
def _constant_term(side: int, device: torch.device) -> torch.Tensor:
    return 3.4445 * torch.eye(side, device=device)


class Orthogonaliser:
    """Orthogonalises in place the matrices that lie in one flat buffer.

    They are gathered into a few stacks, padded with zeros. The processes of a CPU run, which all
    hold the same matrices, take a share each.

    Args:
        buffer: (count + 1,). Its last element is zero, and is the padding.
        matrices: Each matrix as the places of its elements, (rows, columns) on the CPU. Together
            they cover the start of `buffer`.
    """

    def __init__(self, buffer: torch.Tensor, matrices: list[torch.Tensor]) -> None:
        self._is_shared = distributed.is_initialized() and not buffer.is_cuda
        world = distributed.get_world_size() if self._is_shared else 1
        rank = distributed.get_rank() if self._is_shared else 0
        blocks = [block for matrix in matrices for block in _wide_blocks(matrix)]
        shares = _share_out(blocks, world)
        padding = len(buffer) - 1
        self._buffer = buffer
        self._matrices = buffer[: sum(block.numel() for block in blocks)]

        stacks = [_padded(group, padding) for group in _group_by_shape(shares[rank])]
        self._stacks = [(stack.flatten().to(buffer.device), stack.shape) for stack in stacks]
        # The results are laid end to end, before a zero that stands for other processes' shares.
        places = torch.cat([*(stack.flatten() for stack in stacks), torch.tensor([padding])])
        origins = torch.full((len(buffer),), len(places) - 1, dtype=torch.int32)
        origins[places] = torch.arange(len(places), dtype=torch.int32)
        self._origins = origins[: len(self._matrices)].to(buffer.device)
        self._zero = buffer[padding:]

    def __call__(self) -> None:
        results = [
            orthogonalised(self._buffer.index_select(0, places).view(shape)).view(-1)
            for places, shape in self._stacks
        ]
        torch.index_select(torch.cat([*results, self._zero]), 0, self._origins, out=self._matrices)
        if self._is_shared and len(self._matrices):
            distributed.all_reduce(self._matrices)


def _wide_blocks(matrix: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """The cost is cubic in the shorter side, so a large matrix is taken in blocks of rows."""
    if matrix.shape[0] > matrix.shape[1]:
        matrix = matrix.T
    return matrix.chunk(max(1, len(matrix) // _BLOCK_ROWS))


def _cost(shape: Shape) -> int:
    """About the multiplications for one matrix, with its gathering."""
    rows, columns = shape
    return 13 * rows**3 + (2 * rows + 100) * rows * columns


def _shape(block: torch.Tensor) -> Shape:
    return block.shape[0], block.shape[1]


def _share_out(blocks: list[torch.Tensor], count: int) -> list[list[torch.Tensor]]:
    """Deal blocks into `count` shares of about the same cost."""
    shares: list[list[torch.Tensor]] = [[] for _ in range(count)]
    loads = [0] * count
    for block in sorted(blocks, key=lambda block: _cost(_shape(block)), reverse=True):
        lightest = loads.index(min(loads))
        shares[lightest].append(block)
        loads[lightest] += _cost(_shape(block))
    return shares


def _enclosing(*shapes: Shape) -> Shape:
    return max(rows for rows, _ in shapes), max(columns for _, columns in shapes)


def _group_by_shape(blocks: list[torch.Tensor]) -> list[list[torch.Tensor]]:
    """Start from a group a shape, and keep joining the two whose padding would cost least."""
    groups: dict[Shape, list[torch.Tensor]] = {}
    for block in blocks:
        groups.setdefault(_shape(block), []).append(block)

    def waste(pair: tuple[Shape, Shape]) -> int:
        joined = _cost(_enclosing(*pair))
        return sum(len(groups[shape]) * (joined - _cost(shape)) for shape in pair)

    while len(groups) > _MOST_STACKS:
        first, second = min(combinations(groups, 2), key=waste)
        members = groups.pop(first) + groups.pop(second)
        groups.setdefault(_enclosing(first, second), []).extend(members)
    return list(groups.values())


def _padded(blocks: list[torch.Tensor], padding: int) -> torch.Tensor:
    shape = _enclosing(*map(_shape, blocks))
    stack = torch.full((len(blocks), *shape), padding, dtype=torch.int32)
    for layer, block in zip(stack, blocks, strict=True):
        layer[: block.shape[0], : block.shape[1]] = block
    return stack
