"""Constraints and formulas from text. The text is parsed into a tree and its coefficients are read off; nothing is run."""

import ast
import difflib
import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, NamedTuple, NoReturn, TypeAlias

import numpy as np

from frugalfit.arrays import Floats, Mask
from frugalfit.errors import InputError
from frugalfit.factors.factor import Factor
from frugalfit.tables.cells import is_number
from frugalfit.tables.table import header_key

_Relation: TypeAlias = Literal["<=", "<", "="]

_MOST_CHARACTERS = 5000
_SIGNS = {"\u2264": "<=", "\u2265": ">=", "\u2212": "-", "\u00d7": "*", "=<": "<=", "=>": ">="}
# A comparison by > or >= has its sides swapped.
_RELATIONS: dict[type, _Relation] = {ast.LtE: "<=", ast.GtE: "<=", ast.Lt: "<", ast.Gt: "<", ast.Eq: "="}
_ROUNDING = 1e-11
# The group is atomic, so that the exponent of 5E-3 is never given back to be read as a factor E.
_NUMBER = r"(?>[\d.]+(?:[eE][-+\u2212]?\d+)?)"


@dataclass(frozen=True, eq=False)
class Constraint:
    """The linear constraint `weights @ x  relation  bound` on the factors x, and the text that it came from."""

    text: str
    weights: Floats
    relation: _Relation
    bound: float

    def holds(self, points: Floats) -> Mask:
        """Whether each point meets the constraint, to within rounding."""
        excess = points @ self.weights - self.bound
        slack = _ROUNDING * (np.abs(points) @ np.abs(self.weights) + abs(self.bound))
        if self.relation == "=":
            return np.abs(excess) <= 100 * slack
        return excess < -slack if self.relation == "<" else excess <= slack


class _Ratio(NamedTuple):
    """A ratio of two linear forms. Each is an array with a weight for each factor, followed by the constant."""

    numerator: Floats
    denominator: Floats


@dataclass(frozen=True, eq=False)
class Formula:
    """A named column that is worked out from the factors."""

    name: str
    ratio: _Ratio

    @property
    def used(self) -> Mask:
        """For each factor, whether the formula depends on it."""
        return np.any(self.ratio, axis=0)[:-1]

    def values(self, points: Floats) -> Floats:
        """Return the formula's value at each point. It is not finite where the formula divides by 0."""
        above, below = (points[:, self.used] @ form[:-1][self.used] + form[-1] for form in self.ratio)
        with np.errstate(all="ignore"):
            return above / below


def parse(text: str, factors: Sequence[Factor], formulas: Sequence[Formula] = ()) -> list[Constraint]:
    """Return one constraint for each comparison in text such as `0.3 <= water / cement <= 0.6`."""
    if not isinstance(text, str) or len(text) > _MOST_CHARACTERS:
        raise InputError(f"A constraint is text such as 'a <= 0.6 * b', of at most {_MOST_CHARACTERS:,} characters.")
    return _Parser(text, factors, formulas, f"The constraint {text[:200]!r}").constraints()


def parse_formulas(texts: Sequence[str], factors: Sequence[Factor], noun: str = "factor") -> list[Formula]:
    """Read formulas such as `price = 2 * a + b`. Each may use those before it. Messages call a factor a `noun`."""
    formulas: list[Formula] = []
    for text in texts:
        if not isinstance(text, str) or len(text) > _MOST_CHARACTERS:
            raise InputError(f"A formula is text such as 'price = 2 * a', of at most {_MOST_CHARACTERS:,} characters.")
        name, _, expression = map(str.strip, text.partition("="))
        if not (name and expression) or name[-1] in "<>":
            raise InputError(f"The formula {text!r} defines no name. Write it as 'price = 2 * a + b'.")
        if header_key(name) in map(header_key, [each.name for each in factors] + [each.name for each in formulas]):
            raise InputError(f"The formula {text!r} defines {name!r}, which is there already. Choose another name.")
        parser = _Parser(expression, factors, formulas, f"The formula {text[:200]!r}", noun)
        formulas.append(Formula(name, parser.expression()))
    return formulas


class _Parser:
    """Reads one text as constraints or as an expression. Its messages begin with `subject`, and call a factor a `noun`."""

    def __init__(
        self, text: str, factors: Sequence[Factor], formulas: Sequence[Formula], subject: str, noun: str = "factor"
    ) -> None:
        self.text, self.factors, self.formulas, self.subject, self.noun = text, factors, formulas, subject, noun
        self.names = [each.name for each in factors] + [each.name for each in formulas]
        self.one = self._unit(len(factors))

    def constraints(self) -> list[Constraint]:
        with self._reading():
            tree = ast.parse(self._as_python(), mode="eval").body
            if not isinstance(tree, ast.Compare):
                self._refuse("compares nothing")
            sides = itertools.pairwise(map(self._ratio, [tree.left, *tree.comparators]))
            return [self._constraint(*pair, sign) for pair, sign in zip(sides, tree.ops, strict=True)]

    def expression(self) -> _Ratio:
        with self._reading():
            ratio = self._ratio(ast.parse(self._as_python(), mode="eval").body)
        if not (np.isfinite(ratio).all() and ratio.denominator.any()):
            self._refuse("has no finite value")
        return ratio

    def _unit(self, place: int) -> Floats:
        """Return the linear form that has a 1 in one place, and 0 in the others."""
        return np.eye(1, len(self.factors) + 1, place)[0]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):
                yield
        except InputError:
            raise
        except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError):
            self._refuse("cannot be read")

    def _as_python(self) -> str:
        """Rewrite the text in Python's syntax.

        A factor's name may have spaces or brackets, so factor j becomes `_fj`. A name may stand in quotes, and must if
        it is a number, as a spectrum's wavelengths are.
        """
        places = {name: j for j, name in enumerate(self.names)}
        names = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))

        def plain_term(found: re.Match[str]) -> str:
            number, name = found["coefficient"] or found["number"] or "", found["name"]
            exponent = number.lstrip("0123456789.")
            # 2e1 is ambiguous if a factor is named e1, and so is 2E+3F if there are factors E and F.
            if exponent in places or (name and exponent[:1] in places and not exponent[1:].isdigit()):
                self._refuse(
                    f"has {found[0]!r}, which can be read in two ways. Put * before a factor, or write 0.005 for 5E-3"
                )
            if not name:
                return number
            if is_number(name) and not found["quote"]:
                raise InputError(
                    f"{self.subject} has {name}, which is both a number and a {self.noun}'s name. "
                    f"Write '{name}' in quotes for the {self.noun}, or {name}e0 for the number."
                )
            return f"{number}*_f{places[name]}" if number else f"_f{places[name]}"

        named = rf"(?P<quote>['\"]?)(?P<name>{names})(?P=quote)(?![\w.])"
        term = rf"(?:(?P<coefficient>{_NUMBER}) *)??{named}|(?P<number>{_NUMBER})"
        text = re.sub(rf"(?<![\w.])(?:{term})", plain_term, self.text)
        if "#" in text:  # Python would take the rest for a comment, and drop a misspelt name such as #coats.
            self._refuse("has a # that is not part of any name")
        for sign, plain in _SIGNS.items():
            text = text.replace(sign, plain)
        return re.sub(r"(?<![<>=!])=(?!=)", "==", text).strip()

    def _ratio(self, node: ast.expr) -> _Ratio:
        """Evaluate an expression as a ratio of linear forms, and refuse one that is no such ratio."""
        match node:
            case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
                return _Ratio(value * self.one, self.one)
            case ast.Name(id=name):
                return self._named(name)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                numerator, denominator = self._ratio(operand)
                return _Ratio(-numerator if isinstance(sign, ast.USub) else numerator, denominator)
            case ast.BinOp(op=ast.Add() | ast.Sub() as sign):
                a, b = self._ratio(node.left), self._ratio(node.right)
                return self._sum(a, b, -1 if isinstance(sign, ast.Sub) else 1)
            case ast.BinOp(op=ast.Mult() | ast.Div() as sign):
                a, b = self._ratio(node.left), self._ratio(node.right)
                b = _Ratio(b.denominator, b.numerator) if isinstance(sign, ast.Div) else b
                return _Ratio(self._product(a.numerator, b.numerator), self._product(a.denominator, b.denominator))
        self._refuse("is not linear")

    def _named(self, name: str) -> _Ratio:
        """Return a factor or a formula, from the name that `_as_python` gave it."""
        if not re.fullmatch(r"_f\d+", name) or name in self.text:
            near = difflib.get_close_matches(name, self.names, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"The {self.noun}s are {', '.join(self.names[:40])}."
            raise InputError(f"{self.subject} names {name!r}, which is not a {self.noun}. {hint}")
        if (place := int(name[2:])) >= len(self.factors):
            return self.formulas[place - len(self.factors)].ratio
        if self.factors[place].labels:
            raise InputError(f"{self.subject} uses {self.names[place]!r}, whose levels are text. Use numbers.")
        return _Ratio(self._unit(place), self.one)

    def _sum(self, a: _Ratio, b: _Ratio, sign: int) -> _Ratio:
        if np.array_equal(a.denominator, b.denominator):
            return _Ratio(a.numerator + sign * b.numerator, a.denominator)
        numerator = self._product(a.numerator, b.denominator) + sign * self._product(b.numerator, a.denominator)
        return _Ratio(numerator, self._product(a.denominator, b.denominator))

    def _product(self, a: Floats, b: Floats) -> Floats:
        """Multiply two linear forms, one of which must be a constant."""
        if a[:-1].any() and b[:-1].any():
            self._refuse("is not linear")
        return a * b[-1] if a[:-1].any() else b * a[-1]

    def _constraint(self, left: _Ratio, right: _Ratio, sign: ast.cmpop) -> Constraint:
        """Make a comparison linear by multiplying out its denominator, which must keep one sign over the ranges."""
        if type(sign) not in _RELATIONS:
            self._refuse("has a comparison other than <=, >=, <, > and =")
        if isinstance(sign, ast.Gt | ast.GtE):
            left, right = right, left
        numerator, denominator = self._sum(left, right, -1)
        ends = denominator[:-1] * np.array([[factor.low, factor.high] for factor in self.factors]).T
        least, most = ends.min(axis=0).sum() + denominator[-1], ends.max(axis=0).sum() + denominator[-1]
        if least < 0 < most or least == most == 0:
            self._refuse("divides by something that can be 0 or can change its sign")
        form = numerator if most > 0 else -numerator
        if not np.isfinite(form).all() or not form[:-1].any():
            self._refuse("does not limit any factor")
        return Constraint(self.text, form[:-1], _RELATIONS[type(sign)], -float(form[-1]))

    def _refuse(self, problem: str) -> NoReturn:
        raise InputError(
            f"{self.subject} {problem}. Write sums of {self.noun}s times numbers, or one ratio, "
            "as in 'a + 2 * b <= 10' or 'a / b >= 0.4'."
        )
