"""The C++ signatures of a kernel and of the dispatcher, and the conversions between the two."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from torchgen import local
from torchgen.api import cpp
from torchgen.api.types import Binding, DispatcherSignature, NativeSignature
from torchgen.model import Argument, FunctionSchema, OptionalType

from .output import cpp_string
from .schema import string_value

_KEYWORD_TEXT = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires return
    short signed sizeof static static_assert static_cast struct switch template this thread_local
    throw true try typedef typeid typename union unsigned using virtual void volatile wchar_t while
    xor xor_eq
"""
CPP_KEYWORDS = frozenset(_KEYWORD_TEXT.split())
_C_MACROS = frozenset({"EOF", "INFINITY", "NAN", "NULL", "errno"})

_OPTIONAL_TENSOR = "::std::optional<at::Tensor>"
_OPTIONAL = "{0}.has_value() ? std::make_optional(%s) : std::nullopt"

# (what the dispatcher passes, what the kernel takes) -> the expression that converts.
_CONVERSIONS = {
    ("c10::SymInt", "int64_t"): "{0}.guard_int(__FILE__, __LINE__)",
    ("c10::SymIntArrayRef", "at::IntArrayRef"): "C10_AS_INTARRAYREF_SLOW({0})",
    ("::std::optional<c10::SymInt>", "::std::optional<int64_t>"): (
        _OPTIONAL % "{0}->guard_int(__FILE__, __LINE__)"
    ),
    ("at::OptionalSymIntArrayRef", "at::OptionalIntArrayRef"): (
        _OPTIONAL % "C10_AS_INTARRAYREF_SLOW(*{0})"
    ),
    ("at::Tensor&", "const at::Tensor&"): "{0}",
    (_OPTIONAL_TENSOR, f"{_OPTIONAL_TENSOR}&"): "{0}",
    ("at::TensorList", "const at::ITensorListRef&"): "{0}",
}

# Defaults that torchgen has no C++ spelling for.
_DEFAULTS = {"float": "at::kFloat", "strided": "at::kStrided"}


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str
    default: str | None = None


@dataclass(frozen=True)
class Signature:
    returns: str
    parameters: tuple[Parameter, ...]

    @property
    def types(self) -> tuple[str, ...]:
        return tuple(parameter.type for parameter in self.parameters)


def kernel_signature(
    schema: FunctionSchema, *, symint: bool, const_ref: bool, structured: bool
) -> Signature:
    """As op-plugin declares a kernel: torchgen's native signature of the yaml's own schema."""
    native = NativeSignature(schema, symint=symint)
    with _conventions(const_ref, structured):
        bindings = native.arguments()
        returns = native.returns_type().cpp_type()
    # C++ allows defaults only on the last parameters; a schema allows them on any keyword.
    defaults: list[str | None] = [None] * len(bindings)
    for index in reversed(range(len(bindings))):
        defaults[index] = _default(bindings[index])
        if defaults[index] is None:
            break
    return _signature(returns, bindings, defaults)


def dispatcher_signature(schema: FunctionSchema, *, const_ref: bool, structured: bool) -> Signature:
    dispatcher = DispatcherSignature(schema)
    with _conventions(const_ref, structured):
        bindings = dispatcher.arguments()
        returns = dispatcher.returns_type().cpp_type()
    signature = _signature(returns, bindings, [None] * len(bindings))
    # torchgen passes `Tensor(a!)?` as `Tensor&`, which cannot hold None.
    parameters = (
        replace(parameter, type=_OPTIONAL_TENSOR)
        if parameter.type == "at::Tensor&" and isinstance(argument.type, OptionalType)
        else parameter
        for parameter, argument in zip(
            signature.parameters, schema.schema_order_arguments(), strict=True
        )
    )
    return replace(signature, parameters=tuple(parameters))


def call_arguments(caller: Signature, kernel: Signature) -> tuple[str, ...]:
    """The expressions with which `caller` passes its parameters on, or a ValueError.

    Parameters pair up by position: op-plugin's schemas often name them differently from torch.
    """
    if len(caller.parameters) != len(kernel.parameters):
        raise ValueError(
            f"the kernel takes {len(kernel.parameters)} arguments, not {len(caller.parameters)}"
        )
    if caller.returns != kernel.returns:
        raise ValueError(f"the kernel returns `{kernel.returns}`, not `{caller.returns}`")
    expressions = []
    for given, taken in zip(caller.parameters, kernel.parameters, strict=True):
        conversion = (
            "{0}" if given.type == taken.type else _CONVERSIONS.get((given.type, taken.type))
        )
        if conversion is None:
            raise ValueError(
                f"the kernel takes '{taken.name}' as `{taken.type}`, not `{given.type}`"
            )
        expressions.append(conversion.format(given.name))
    return tuple(expressions)


def _conventions(const_ref: bool, structured: bool) -> AbstractContextManager[None]:
    return local.parametrize(
        use_const_ref_for_mutable_tensors=const_ref, use_ilistref_for_tensor_lists=structured
    )


def _signature(returns: str, bindings: list[Binding], defaults: list[str | None]) -> Signature:
    unusable = CPP_KEYWORDS | _C_MACROS
    taken = unusable | {binding.name for binding in bindings}
    parameters = []
    for binding, default in zip(bindings, defaults, strict=True):
        name = binding.name
        if name in unusable:
            while name in taken:
                name += "_"
        parameters.append(Parameter(_spelled(binding.type), name, default))
    return Signature(_spelled(returns), tuple(parameters))


def _spelled(cpp_type: str) -> str:
    return cpp_type.replace(" &", "&").replace(",", ", ")


def _default(binding: Binding) -> str | None:
    argument = binding.argument
    if binding.default is None or not isinstance(argument, Argument) or argument.default is None:
        return binding.default
    text = argument.default
    if text[0] in "'\"":
        return cpp_string(string_value(text))
    if text[0] == "[":
        items = [cpp.JIT_TO_CPP_DEFAULT.get(item, item) for item in text[1:-1].split(",")]
        return f"{{{', '.join(items)}}}"
    return _DEFAULTS.get(text, binding.default)
