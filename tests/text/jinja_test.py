"""The Jinja subset against jinja2, set up as transformers sets it up."""

import itertools
import random
import struct
import sys
import unicodedata

import pytest
from support.chat import agree, attempt, fixed_date, jinja2_render, our_jinja

VARIABLES = {
    "s": "  Grüße, 世界 🙂\u3000",
    "n": 7,
    "xs": [3, 1, 2],
    "d": {"b": 1, "A": [True, None, 1.5], "items": "own", "pop": 2, "_x": 3},
    "ms": [
        {"role": "user", "content": "b", "f": {"name": "z"}},
        {"role": "tool", "content": "A", "f": {"name": "y"}, "calls": [5, 6]},
        {"role": "user", "content": "a", "f": {"name": "x"}},
    ],
}

# Each line is printed as `{{ line }}`.
EXPRESSIONS = r"""
1 + 2 * 3 - 4 // 3, 7 % -3, -7 // 2, 7 / 2, -n, +true, 1_000, 1e3, 2.5E-7, 1e16, 0.1 + 0.2
1 ~ 2 * 3 ~ 'a', 'a' + 'b' ~ 1, -n | abs, not n == 7, not not xs, n - 1 - 1
1 < n <= 7 != 8, 1 > 2 > missing.x, 1 not in xs, not 1 in xs, 'ü' in s, 'b' in d, 1 in missing
0 or '' or 'x', 1 and [] and 2, missing and missing.x, none or missing
'a' if n else 'b' if xs else 'c', 'a' if false, ('a' if false) is defined, 1 if 1 if 0 else 2
(), (1,), [1, 2,], {'a': 1, 'a': 2, 1: {2: 3}, 1.0: 4, (1, 2): none,}, [missing], {}
'a' "b" '\n\t\\\'\"\x41\u00e9\U0001F642\101\0\q\é', "it's", 'say "x"', '}} %} {{', '\x7f\xa0\u200b'
xs.0, [[1, 2]].0.1, xs[-1], xs[3], xs[true], s[5], s[-2], d['b'], d.b, d.z, none.x, n[0], xs['a']
d['items'], d.items() | list, d.pop is defined, d['pop'], d._x, xs.append is defined
{}['items'] is defined, {}['items']['type'] is defined, s.upper is callable, d.__class__
d.keys(), d.values(), d.items(), d.get('z'), d.get('z', 1), d.copy() == d, d.keys() == d.keys()
xs.index(1), xs.count(9), xs.copy(), (1, 1).count(1), d.copy() is sameas d, d is sameas d
range(3) | list, range(5, 0, -2) | list, range(10)[2:8:3] | list, range(0) | length, range(3)[-1]
dict(d, b=2, z=3), dict([('a', 1)], **{'b': 2}), dict(), range(*[1, 3]) | list
n is odd, n is not even, n is divisibleby 7, n is gt 3, n is in xs, n is eq(7), s is defined and 1
ms | selectattr('role', 'eq', 'user') | map(attribute='content') | join('+')
ms | rejectattr('calls') | list | length, ms | selectattr('calls', 'defined') | first
ms | map(attribute='f.name') | list, ms | map(attribute='calls.1', default=0) | list
xs | select('>', 1) | list, xs | reject('in', [1, 2]) | list
['a', 'b'] | map('replace', 'a', 1) | list
ms | sort(attribute='role,content', reverse=true) | join(attribute='content')
ms | sort(attribute='content', case_sensitive=true) | join(',', 'content')
ms | max(attribute='content')
ms | unique(attribute='content') | list | length, [[1], [2]] | sum(start=[]), d | dictsort(true)
{'a': 2, 'b': 1} | dictsort(by='value'), d | dictsort(reverse=true)
'true' if [] | select else 'false'
[{'a': {'b': 1}}, {}] | map(attribute='a.b') | first, none | items is iterable
d | tojson, d | tojson(indent=2), d | tojson(sort_keys=true, separators=(',', ':'))
s | tojson(true)
{1: [], none: {}, true: (), 2.5: '<&>\x01\x7f'} | tojson(indent='\t'), xs | tojson(indent=0)
'<' + ('>' | safe) + '"', '<' ~ ('>' | safe) + '<', (' a ' | safe | trim | string) + '&'
'<' | e | e
'a\n\nb\n' | indent, 'a\n\nb' | indent(2, true, true), 'a\r\nb' | indent('> ')
"it's a-b (c)d ßx" | title, "it's a-b ßx".title(), 'ΟΔΟΣ ΑΣ.Α Σ İ'.lower(), 'ǆA'.capitalize()
'%s=%r %d%% %05.1f %-3d|' % ('a', 'b', 3, 2.25, 1), '%s' % [1], '%s,%s' | format(1, none)
'{} {}'.format(1, [2]), '{1}{0}{a}{{}}'.format('x', 'y', a=3), '-'.join(['a', 'b'])
2.5 | round, 2.675 | round(2), 2.1 | round(0, 'ceil'), -0.1 | round(0, 'ceil')
2.19 | round(1, 'floor')
'1e999' | float, '-inf' | float | tojson, 'nan' | float, 'x' | int(5), '0x1' | int, '1__0' | int
strftime_now('%Y-%m-%d %d %b %B %-d %a %A %j %H:%M:%S.%f %I%p %y %e %U [%z%Z] %% 年')
""".strip().splitlines()

STATEMENTS = [
    "a\n  {% if n %}\n  b\n  {% endif %}\n  {{ n }}\n  {# c #}\n  {%+ if n +%}\nd{% endif %}\n\n",
    "a \n {{- n -}} \n b \u3000{#- c -#} d {%- if n -%} e {%- endif %}\r\nf\rg",
    "a\n  {% raw %}\n {{ n }} {% if %}\n  {% endraw %}\nb {%- raw -%} c {%- endraw -%} d",
    "{ {{ {'a': {'b': 1}} }} } }} %} {{ 'a\\\nb\r\nc' }}",
    "{% if n < 0 %}a{% elif n < 5 %}b{% elif n < 9: %}c{% else %}d{% endif %}",
    "{% for x in xs %}{{ loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first,"
    " loop.last, loop.length, loop.previtem, loop.nextitem, loop.cycle(1, 2), loop.depth }}"
    "{% endfor %}",
    "{% for k, v in d.items() if k != 'b' %}{{ k }}{{ loop.last }}{% endfor %}{{ k }}",
    "{% for a, (b, c) in [(1, 'xy')] %}{{ c }}{% endfor %}{% for c in s %}[{{ c }}]{% endfor %}",
    "{% for x in missing %}a{% else %}b{% endfor %}{% for x in 1, 2 %}a{% else %}b{% endfor %}",
    "{% for x in xs %}{% for y in xs if loop.first %}{{ loop.index }}{% endfor %}{% endfor %}",
    "{% for x in xs %}{% if x == 3 %}{% continue %}{% endif %}{{ x }}{% break %}{% endfor %}",
    "{% set ns = namespace(on=true) %}"
    "{% for x in xs if ns.on %}{{ x }}{% set ns.on = false %}{% endfor %}{{ ns['on'], ns.z }}",
    "{% set ns = namespace({'a': 1}) %}{% set ns.a, b = 2, 3 %}{% set ns.me = ns %}"
    "{{ ns.me.a, b }}",
    "{% for x in xs %}{{ n }}{% set n = x %}{{ n }}{% endfor %}{{ n }}",
    "{% for x in xs %}[{{ n }}]{% endfor %}{% set n = 1 %}{{ n }}",
    "{% set t | upper | trim %} a{{ n }} {% set n = 0 %}{% endset %}[{{ t }}]{{ n }}",
    "{% filter upper | replace('A', 'b') %}a{{ n }}c{% endfilter %}",
    "{% generation %}{% set n = 1 %}{{ n }}{% endgeneration %}{{ n }}",
    "{% macro f(a, b=a + 1, n=n) %}{{ a, b, n }}{% endmacro %}{{ f(1) }}{{ f(b=0) | length }}",
    "{% macro f(k) %}{{ k }}{{ g(k - 1) if k }}{% endmacro %}"
    "{% macro g(k) %}{{ f(k) }}{% endmacro %}{{ f(40) }}",
    "{% macro f() %}{{ x }}{{ y }}{% endmacro %}{% set y = 1 %}"
    "{% for x in xs %}{{ f() }}{% endfor %}",
    "{% set g = xs | map('string') %}{{ g | first }}{{ g | list }}{{ g | list }}",
    "{% if false %}{{ n | wordwrap }}{% endif %}",
]

FAILURES = [
    *["{{ missing.x }}", "{{ missing() }}", "{{ xs.append(1) }}", "{{ d.update(a=1) }}"],
    *["{{ xs | select | length }}", "{{ xs | tojson(width=1) }}", "{{ range(100001) }}"],
    *["{{ raise_exception('No ' ~ n) }}", "{% set d.a = 1 %}", "{% set a, b = xs %}"],
    *[
        "{% macro f(a) %}{% endmacro %}{{ f(1, 2) }}",
        "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}",
    ],
    *["{% if n %}", "{% endif %}", "{% break %}", "{{ }}", "{{ n n }}", "{{ (n }}", "{{ n ) }}"],
    *["{{ 'a }}", "{# a", "{% raw %}a", "{{ n", "{{ $ }}", "{{ '\\x4' }}", "{{ f(a=1, 2) }}"],
    "{% for x in xs %}{% generation %}{% break %}{% endgeneration %}{% endfor %}",
]

# Each is put in turn for `a`, and for `b`.
OPERANDS = [
    *["missing", "none", "true", "0", "-7", "2", "2.0", "-1.5", "''", "'b'", "' 1_2 '", "'Éa b'"],
    *["[]", "[2, 1]", "['b', 'A', 'a']", "(2, 1)", "{}", "{'b': 1, 'A': 2}"],
]
FILTERS = """abs capitalize count d(1) default(1,true) e first float indent int items|list join last
length list lower map('string')|list max min reject|list replace('b',1) reverse|list round safe
select|list sort dictsort string sum title tojson trim unique|list upper"""
TESTS = """boolean callable defined escaped false float integer iterable lower mapping none number
sequence string true undefined upper sameas(false) sameas(none)"""


def check(cases):
    """Asserts agreement on each (source, variables), and returns how many of them rendered."""
    with fixed_date():
        expected = [attempt(jinja2_render, *case) for case in cases]
    found = [our_jinja(source, variables) for source, variables in cases]
    differences = [
        (case, ours, theirs)
        for case, ours, theirs in zip(cases, found, expected, strict=True)
        if not agree(ours, theirs)
    ]
    assert not differences, "\n".join(map(repr, differences[:20]))
    return sum("text" in answer for answer in found)


def with_operands(expressions, names):
    """Cases that print each expression, with every choice of OPERANDS for the names."""
    choose = "".join(f"{{% set {name} = [{', '.join(OPERANDS)}][i{name}] %}}" for name in names)
    return [
        (f"{choose}{{{{ [{expression}] }}}}", dict(zip([f"i{n}" for n in names], at, strict=True)))
        for expression in expressions
        for at in itertools.product(range(len(OPERANDS)), repeat=len(names))
    ]


@pytest.mark.filterwarnings("ignore:invalid escape sequence")
@pytest.mark.parametrize("source", [f"{{{{ {line} }}}}" for line in EXPRESSIONS] + STATEMENTS)
def test_renders_as_jinja2(source):
    assert check([(source, VARIABLES)]) == 1


def test_fails_where_jinja2_fails():
    assert check([(source, VARIABLES) for source in FAILURES]) == 0


def test_filters_and_tests_on_every_type():
    expressions = [f"a | {name}" for name in FILTERS.split()]
    expressions += [f"a is {name}" for name in TESTS.split()]
    assert check(with_operands([*expressions, "-a", "not a", "a[1:]", "a.b"], "a")) > 700


def test_operators_on_every_pair_of_types():
    symbols = ["+", "-", "*", "/", "//", "~", "==", "<", ">=", "in", "or"]
    expressions = [f"a {symbol} b" for symbol in symbols] + ["a[b]", "a is string or a % b"]
    assert check(with_operands(expressions, "ab")) > 1500


def test_string_methods_and_slices():
    rng = random.Random(0)
    calls = """s[i:j:k] (s|list)[i:j:k] s.split() s.split(t) s.split(t,m) s.split(none,m)
    s.rsplit(maxsplit=m) s.strip() s.lstrip(t) s.rstrip(t) s.splitlines() s.splitlines(true)
    s.replace(t,'<>',m) s.find(t,i,j) s.rfind(t,i,j) s.index(t) s.rindex(t) s.count(t,i,j)
    s.startswith(t,i,j) s.endswith((t,'a'),i) s.partition(t) s.rpartition(t) s.removeprefix(t)
    s.removesuffix(t) s.title() s|title s.lower() s.isalpha() s.isspace() s.isdigit() s.islower()
    s.rsplit(t,m) s|indent(1,i,j)"""

    def draw():
        text = {
            name: "".join(rng.choices("aaaΣ世🙂1'  \n\r\x85", k=rng.randrange(longest)))
            for name, longest in [("s", 9), ("t", 3)]
        }
        bounds = {name: rng.choice([None, *range(-9, 10)]) for name in "ijk"}
        return text | bounds | {"m": rng.randrange(-1, 3)}

    cases = [(f"{{{{ [{call}] }}}}", draw()) for call in calls.split() for _ in range(150)]
    assert check(cases) > 4000


def test_every_character():
    # Unicode 3.2 is a table that no later version of Python or of utf8proc lacks.
    known = [
        chr(code)
        for code in range(sys.maxunicode + 1)
        if unicodedata.ucd_3_2_0.category(chr(code)) not in ("Cn", "Cs", "Co", "Lo")
    ]
    each = (
        "{% for c in text %}{{ [c, c.upper(), c.lower(), c.isspace(), c.isalpha()] }}{% endfor %}"
    )
    # The letters that have no plain title case are refused.
    titled = [c for c in known if c != "ŉ" and not c.casefold()[1:].endswith("ι")]
    cases = [
        (each, {"text": "".join(known)}),
        ("{{ text | tojson }}{{ text | tojson(ensure_ascii=true) }}", {"text": "".join(known)}),
        ("{% for c in text %}{{ c.capitalize() }}{% endfor %}", {"text": "".join(titled)}),
    ]
    assert check(cases) == 3


def test_floats_print_as_in_python():
    rng = random.Random(0)
    floats = [struct.unpack("d", struct.pack("Q", rng.getrandbits(62)))[0] for _ in range(300)]
    floats += [scale * 10.0**power for power in range(-8, 24) for scale in (1, -rng.random())]
    assert check([("{{ xs }}{{ xs | tojson }}", {"xs": [*floats, -0.0, 5e-324]})]) == 1


def test_white_space_control():
    rng = random.Random(0)

    def piece():
        left, right = rng.choice(["", "", "-", "+"]), rng.choice(["", "", "-", "+"])
        space = "".join(rng.choices([" ", "\t", "\n", "\r\n", "\xa0", "x"], k=rng.randrange(4)))
        tags = ["", f"{{%{left} set a = 1 {right}%}}", f"{{#{left} c {right}#}}"]
        tags += [f"{{{{{left} 1 {right.strip('+')}}}}}"]
        tags += [f"{{%{left} raw %}}{space}{{%{right} endraw {left}%}}"]
        return space + rng.choice(tags)

    assert check([("".join(piece() for _ in range(6)), {}) for _ in range(400)]) == 400


def test_scoping():
    rng = random.Random(0)
    numbers = itertools.count()

    def block(depth, in_loop):
        return "".join(statement(depth, in_loop) for _ in range(rng.randrange(1, 4)))

    def statement(depth, in_loop):
        name, other = rng.choices("abc", k=2)
        if depth == 0 or rng.random() < 0.5:
            simple = [f"{{{{ {name} }}}},", f"{{% set {name} = {next(numbers)} %}}"] * 3
            simple += [f"{{% set {name} = {other} ~ '+' %}}"]
            return rng.choice(simple + ["{% break %}", "{% continue %}"] * in_loop)
        start, end, loops = rng.choice(
            [
                (f"if {name}", "endif", in_loop),
                (f"for {rng.choice([name, 'i'])} in [0, 1]", "endfor", True),
                (f"set {name}", "endset", in_loop),
                ("generation", "endgeneration", False),
                (f"macro m({rng.choice([name, ''])})", f"endmacro %}}{{% set {other} = m()", False),
            ]
        )
        body = block(depth - 1, loops)
        if end in ("endif", "endfor") and rng.random() < 0.4:
            body += "{% else %}" + block(depth - 1, in_loop)
        return f"{{% {start} %}}{body}{{% {end} %}}"

    cases = [(block(3, False) + "{{ a, b }}", {"a": "A", "c": "C"}) for _ in range(400)]
    assert check(cases) == 400
