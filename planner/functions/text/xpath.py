"""XPath 1.0 over XML strings. Nothing outside the string is ever read: no external entity, DTD or URL."""

from functools import cache
from typing import Any

import polars as pl

from formats.errors import DataError
from formats.types import BIGINT, BOOLEAN, DOUBLE, FLOAT, INT, SMALLINT, STRING, ArrayType, HiveType
from formats.values.batches import deferred, map_distinct, over_batches
from formats.values.convert import convert
from planner.functions.signatures import maybe_constant, scalar
from planner.functions.text.parameters import AS_TEXT


class _Evaluator:
    """Serves one batch: lxml's parsers and compiled paths must stay in one thread."""

    def __init__(self, conversion: str) -> None:
        from lxml import etree

        self._etree = etree
        self._conversion = conversion
        # Hive's parser knows no namespaces. `recover` lets an undeclared prefix through; `_parse` refuses the rest.
        self._parser = etree.XMLParser(encoding="utf-8", resolve_entities="internal", no_network=True, recover=True)
        self._compiled = cache(self._compile)
        self._result: Any = None

    def _compile(self, path: str) -> Any:
        def keep(context: object, result: object) -> bool:
            self._result = result
            return False

        try:
            self._etree.XPath(path)
            # Java starts a relative path at the document. So does lxml, but only inside this predicate.
            wrapped = f"/self::node()[keep({self._conversion}({path}))]"
            return self._etree.XPath(wrapped, extensions={(None, "keep"): keep}, regexp=False, smart_strings=False)
        except (self._etree.XPathError, ValueError):
            return None

    def _parse(self, xml: str) -> Any:
        try:
            root = self._etree.fromstring(xml.encode(), self._parser)
            # An external entity is left undefined, and reads as nothing.
            excused = "<!ENTITY" in xml
            fatal = self._parser.error_log.filter_from_fatals()
            problems = [entry.message for entry in fatal if not (excused and "UNDECLARED_ENTITY" in entry.type_name)]
        except self._etree.XMLSyntaxError as error:
            root, problems = None, [error.msg]
        if root is None or problems:
            raise DataError(f"Invalid XML '{xml[:80]}': {problems[0] if problems else 'it has no element'}.")
        if "xmlns" in xml or self._parser.error_log:
            for element in root.iter("*"):
                element.tag = element.tag.rpartition("}")[2].rpartition(":")[2]
        return root

    def __call__(self, xml: str, path: str) -> Any:
        compiled = self._compiled(path)
        if not xml or compiled is None:
            return None if self._conversion else []
        try:
            compiled(self._parse(xml))
        except self._etree.XPathError as error:
            raise DataError(f"Invalid XPath expression '{path}': {error}.") from None
        if self._conversion:
            return self._result
        if not isinstance(self._result, list):
            raise DataError(f"xpath needs a path that selects nodes, which '{path}' does not. Try xpath_string.")
        # An element has no value of its own; text, attributes and comments do.
        valued = [node for node in self._result if not isinstance(getattr(node, "tag", None), str)]
        return [node if isinstance(node, str) else node[1] if isinstance(node, tuple) else node.text for node in valued]


def _evaluate(xml: pl.Expr, path: str | pl.Expr, conversion: str, result: HiveType) -> pl.Expr:
    constants, columns = ([path], [xml]) if isinstance(path, str) else ([], [xml, path])

    def apply(*batch: pl.Series) -> pl.Series:
        evaluate = _Evaluator(conversion)
        return map_distinct(lambda *row: evaluate(*row, *constants), batch, result.dtype)

    return over_batches(apply, columns, result.dtype)


@scalar("xpath", AS_TEXT, maybe_constant(AS_TEXT), returns=ArrayType(STRING), in_python=True)
def xpath(xml: pl.Expr, path: str | pl.Expr) -> pl.Expr:
    """xpath(xml, path) - The values of the text nodes and attributes that the path selects, as an array.

    > xpath('<a><b>1</b><b>2</b></a>', 'a/b/text()')
    ["1","2"]
    """
    return _evaluate(xml, path, "", ArrayType(STRING))


@scalar("xpath_string", STRING, maybe_constant(STRING), returns=STRING, in_python=True)
def xpath_string(xml: pl.Expr, path: str | pl.Expr) -> pl.Expr:
    """xpath_string(xml, path) - The text of the first node that the path selects, or ''.

    > xpath_string('<a><b>1</b><b>2</b></a>', 'a/b[2]')
    2
    """
    return _evaluate(xml, path, "string", STRING)


@scalar("xpath_boolean", STRING, maybe_constant(STRING), returns=BOOLEAN, in_python=True)
def xpath_boolean(xml: pl.Expr, path: str | pl.Expr) -> pl.Expr:
    """xpath_boolean(xml, path) - Whether the expression is true, or selects any node.

    > xpath_boolean('<a><b>1</b></a>', 'a/c')
    false
    """
    return _evaluate(xml, path, "boolean", BOOLEAN)


def _declare_number(name: str, result: HiveType, *aliases: str) -> None:
    fractional = result in (FLOAT, DOUBLE)
    doc = f"""{name}(xml, path) - The value as {result}, or {"NaN" if fractional else 0} if it is not a number.

    > {name}('<a><b>1</b><b>2.5</b></a>', 'sum(a/b)')
    {3.5 if fractional else 3}
    """

    @scalar(name, STRING, maybe_constant(STRING), returns=result, aliases=aliases, doc=doc, in_python=True)
    def xpath_number(xml: pl.Expr, path: str | pl.Expr) -> pl.Expr:
        return deferred(
            lambda number: convert(number, DOUBLE, result), [_evaluate(xml, path, "number", DOUBLE)], result.dtype
        )


_declare_number("xpath_double", DOUBLE, "xpath_number")
_declare_number("xpath_float", FLOAT)
_declare_number("xpath_long", BIGINT)
_declare_number("xpath_int", INT)
_declare_number("xpath_short", SMALLINT)
