"""The templates, in which all text is escaped unless it is marked as markup."""

from functools import cache
from typing import Any

import jinja2

from fastlink.verbs.report import wording


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fastlink.verbs.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "count": "{:z,.0f}".format,
        "signed": "{:+z.1f}".format,
        **{
            function.__name__: function
            for function in (
                wording.counted,
                wording.listed,
                wording.percent,
                wording.percent_span,
                wording.span,
            )
        },
    }
    return environment


def render(name: str, **values: Any) -> str:
    return _environment().get_template(name).render(**values)
