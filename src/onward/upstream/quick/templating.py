"""Makes ansible-core's template engine compile each template once and look only at the variables it uses."""

import functools
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ansible._internal._templating import _jinja_bits
from ansible._internal._templating._access import AnsibleAccessContext
from ansible._internal._templating._engine import TemplateEngine, TemplateMode, TemplateOptions
from ansible._internal._templating._jinja_bits import AnsibleEnvironment, TemplateOverrides
from ansible._internal._templating._utils import LazyOptions, TemplateContext
from ansible.module_utils._internal._datatag import _AnsibleTaggedDict, _AnsibleTaggedStr
from ansible.parsing.vault import EncryptedString
from jinja2.environment import TemplateExpression

from onward.upstream import plugins
from onward.upstream.quick import compiled, substitution

MAX_COMPILED = 20_000

_STRINGS = (str, _AnsibleTaggedStr)
_DICTS = (dict, _AnsibleTaggedDict)
_CONSTANTS = frozenset({bool, int, float, type(None)})
_DEFAULT_OPTIONS = TemplateOptions.DEFAULT

_environments: dict[str, Any] = plugins.cache({})
_compiled: dict[tuple[Any, ...], Any] = plugins.cache({})


def is_constant(value: Any) -> bool:
    """Return whether templating gives the same value for every host."""
    if isinstance(value, str):
        return not _jinja_bits.is_possibly_template(value)
    if isinstance(value, dict):
        return all(map(is_constant, value)) and all(map(is_constant, value.values()))
    if isinstance(value, list | tuple):
        return all(map(is_constant, value))
    return not isinstance(value, EncryptedString)


class _Variables(Mapping[str, Any]):
    """A template's view of its variables. ansible-core would wrap every one of them for each render."""

    __slots__ = ("_engine", "_globals", "_resolved", "_source")

    def __init__(self, source: Mapping[str, Any], jinja_globals: Mapping[str, Any]) -> None:
        self._source, self._globals = source, jinja_globals
        self._engine = TemplateContext.current().templar
        self._resolved: dict[str, Any] = {}

    def __contains__(self, name: object) -> bool:
        return name in self._source or name in self._globals

    def __getitem__(self, name: str) -> Any:
        value = self._source[name] if name in self._source else self._globals[name]
        if type(value) in _CONSTANTS:
            return value
        access = AnsibleAccessContext.current().access
        if name not in self._resolved:
            access(value)
            self._resolved[name] = self._engine.template(value)
            if self._resolved[name] is value:
                return value
        access(self._resolved[name])
        return self._resolved[name]

    def __iter__(self) -> Iterator[str]:
        return iter({**self._globals, **self._source})

    def __len__(self) -> int:
        return len(self._source.keys() | self._globals.keys())


def _view_variables_lazily() -> None:
    new_context, flatten = _jinja_bits._new_context, _jinja_bits._flatten_and_lazify_vars

    def _new_context(**arguments: Any) -> Any:
        variables, jinja_globals = arguments.get("jinja_vars"), arguments.get("jinja_globals")
        if type(variables) is ChainMap and all(type(layer) in _DICTS for layer in variables.maps):
            variables = {name: value for layer in reversed(variables.maps) for name, value in layer.items()}
        if type(variables) not in _DICTS or arguments.get("jinja_locals") or arguments["shared"]:
            return new_context(**arguments)
        environment = arguments["environment"]
        view = _Variables(variables, jinja_globals or {})  # type: ignore[arg-type]
        return environment.context_class(
            environment, view, arguments["template_name"], arguments["blocks"], globals=jinja_globals
        )

    def _flatten_and_lazify_vars(mapping: Any) -> Iterable[Any]:
        return (mapping,) if type(mapping) is _Variables else flatten(mapping)

    _jinja_bits._new_context = _new_context
    _jinja_bits._flatten_and_lazify_vars = _flatten_and_lazify_vars


def _pass_plain_values_through() -> None:
    template = TemplateEngine.template

    @functools.wraps(template)
    def fast_template(engine: Any, variable: Any, **how: Any) -> Any:
        kind = type(variable)
        if kind in _STRINGS:
            if how.get("options", _DEFAULT_OPTIONS).overrides is TemplateOverrides.DEFAULT:
                if "{" not in variable and not variable.startswith("#jinja2:"):
                    return variable
                if how.get("lazy_options", LazyOptions.DEFAULT) is LazyOptions.DEFAULT:
                    try:
                        return _substitute(engine, variable, how.get("mode", TemplateMode.DEFAULT))
                    except substitution.NotPlain:
                        pass
        elif kind in _CONSTANTS:
            return variable
        return template(engine, variable, **how)

    def resolve_variable_expression(engine: Any, expression: str, *, local_variables: Any = None) -> Any:
        """The label of every loop item is found this way."""
        try:
            if not local_variables and expression.isidentifier() and not TemplateContext.current(optional=True):
                return substitution.value_of(expression, engine.available_variables)
        except substitution.NotPlain:
            pass
        return resolve(engine, expression, local_variables=local_variables)

    resolve = TemplateEngine.resolve_variable_expression
    TemplateEngine.resolve_variable_expression = resolve_variable_expression
    TemplateEngine.template = fast_template


def _substitute(engine: Any, source: str, mode: Any) -> Any:
    outer = TemplateContext.current(optional=True)
    if mode is TemplateMode.STOP_ON_TEMPLATE or (outer and outer.stop_on_template):
        raise substitution.NotPlain
    # Inside another template, a list or dictionary has to be ansible-core's lazy kind.
    return substitution.render(source, engine.available_variables, whole=not outer and mode is TemplateMode.DEFAULT)


def _remember(key: tuple[Any, ...], value: Any) -> None:
    if len(_compiled) >= MAX_COMPILED:
        _compiled.clear()
    _compiled[key] = value


def _share_compiled(method: str) -> None:
    """An engine that has not asked for an environment of its own uses one that all share, templates included."""
    compile_source: Callable[..., Any] = getattr(TemplateEngine, method)

    def compile_once(engine: Any, source: str, options: Any) -> Any:
        if engine._environment is not None:
            return compile_source(engine, source, options)
        basedir, overrides = engine.basedir, options.overrides
        key = (method, source, basedir, options.escape_backslashes, overrides is TemplateOverrides.DEFAULT or overrides)
        if (ready := _compiled.get(key)) is None:
            if basedir not in _environments:
                # Without Jinja's own cache, an included file is read as it is now.
                _environments[basedir] = AnsibleEnvironment(ansible_basedir=basedir, cache_size=0)
            engine._environment = _environments[basedir]
            try:
                ready = compile_source(engine, source, options)
            finally:
                engine._environment = None
            if isinstance(ready, _jinja_bits.AnsibleTemplateExpression):
                template = ready._template_expression._template
            elif isinstance(ready, _jinja_bits.AnsibleTemplate):
                template = ready
            else:
                return ready  # An error, which belongs to this one call.
            template.globals = dict(template.globals)
            _remember(key, ready)
        return ready

    setattr(TemplateEngine, method, compile_once)


def _share_code() -> None:
    """Template files get an environment each, for their search path. Their Python code is the same in all."""
    compile_source = AnsibleEnvironment.compile
    syntax = _jinja_bits._TEMPLATE_OVERRIDE_FIELD_NAMES

    def compile_once(environment: Any, source: Any, *args: Any, **kwargs: Any) -> Any:
        if kwargs or not isinstance(source, str) or environment._debuggable_template_source:
            return compile_source(environment, source, *args, **kwargs)
        context = _jinja_bits._TemplateCompileContext.current(optional=True)
        escapes = bool(context and context.escape_backslashes)
        key = ("code", str(source), args, escapes, *(getattr(environment, name) for name in syntax))
        if (code := _compiled.get(key)) is None:
            if args:  # An included file, whose code bears its name.
                code = compile_source(environment, source, *args)
            else:
                code = compiled.code_of(environment, key, lambda: compile_source(environment, source, raw=True))
            _remember(key, code)
        return code

    def compile_expression(environment: Any, source: str, undefined_to_none: bool = True) -> Any:
        if environment._debuggable_template_source:
            return compile_whole(environment, source, undefined_to_none)
        context = _jinja_bits._TemplateCompileContext.current(optional=True)
        key = ("expression", str(source), bool(context and context.escape_backslashes))
        code = compiled.code_of(environment, key, lambda: _expression_source(compile_whole, environment, source))
        template = environment.template_class.from_code(environment, code, environment.make_globals(None))
        return TemplateExpression(template, undefined_to_none)

    compile_whole = AnsibleEnvironment.compile_expression
    AnsibleEnvironment.compile = compile_once
    AnsibleEnvironment.compile_expression = compile_expression


def _expression_source(compile_expression: Callable[..., Any], environment: Any, expression: str) -> str:
    """Jinja ends by making a template of the expression's tree. Have it return the Python source instead."""
    environment.from_string = functools.partial(environment.compile, raw=True)
    try:
        return str(compile_expression(environment, expression)._template)
    finally:
        del environment.from_string


def install() -> None:
    _view_variables_lazily()
    _pass_plain_values_through()
    _share_compiled("_compile_template")
    _share_compiled("_compile_expression")
    _share_code()
