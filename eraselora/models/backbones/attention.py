"""Stepping into attention layers, the same way in every family."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from torch import Tensor, nn
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode


class Attended(NamedTuple):
    """A layer's final queries and keys, each (batch, heads, tokens, width), and what its logits gain."""

    query: Tensor
    key: Tensor
    bias: Tensor | None


Edit = Callable[[Attended], Attended]


class _Interceptor(TorchFunctionMode):
    """Sees queries and keys after every norm and rotation, which hooks on projections do not."""

    def __init__(self, edit: Edit) -> None:
        super().__init__()
        self.edit = edit

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if func is not F.scaled_dot_product_attention:
            return func(*args, **(kwargs or {}))
        given = dict(zip(("query", "key", "value", "attn_mask"), args, strict=False)) | (kwargs or {})
        query, key, bias = self.edit(Attended(given["query"], given["key"], given.get("attn_mask")))
        return func(**given | {"query": query, "key": key, "attn_mask": bias})


@contextmanager
def intercept(layers: Sequence[nn.Module], edit: Edit) -> Iterator[None]:
    """During the block, these attention modules attend with what `edit` returns."""
    interceptor = _Interceptor(edit)

    def start(*_: Any) -> None:
        interceptor.__enter__()

    def stop(*_: Any) -> None:
        interceptor.__exit__(None, None, None)

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_pre_hook(start))
            hooks.enter_context(layer.register_forward_hook(stop, always_call=True))
        yield
