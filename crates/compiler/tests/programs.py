"""Prints a file of random transforms, from a seed. They are well typed, but may raise."""

import random
import sys

rng = random.Random(int(sys.argv[1]))

# In a form, each capital stands for an expression: an Int, a Float, a Number of either kind, a
# Bool, a String, a List of ints, a Dict, a Tuple, or an Optional int.
FORMS = {
    "I": """
        (I + I); (I - I); (I * I); (I // I); (I % I); (-I); (I & I); (I ^ I); (I >> I % 9); abs(I)
        len(S); len(L); len(D); L[I]; L[-1]; sum(L); max(L); min(I, I); max(L, default=I); int(B)
        round(N); int(S); S.find(S); S.count(S); D[S]; D.get(S, I); (O or I); (I if B else I); T[0]
        sum(v * I for v in L if B); len({v % 3 for v in L}); ord(S[I]); twice(I); L.pop()
        next((v for v in L if B), I); (I * I % I); collatz(I % 20); L.index(I); pick(B, T, T)[0]
    """,
    "F": """
        (F + N); (N - F); (F * N); (N / N); (F // N); (N % F); (-F); abs(F); float(N); twice(F)
        round(F, I % 4); (F if B else F); max(F, F); sum(v / 3 for v in L) * 1.0; math.sqrt(N)
    """,
    "N": "I; F; I; F; (N + N); (N * N); (N if B else N); max(N, N); (N or N); twice(N); (B + N)",
    "B": """
        (N < N); (N == N); (I <= N < I); (S < S); (S == S); (S in S)
        (I in L); (S not in D); (not B)
        (B and B); (B or B); (O is None); (O == I); bool(L); S.isdigit(); S.startswith(S); (L < L)
        any(v > I for v in L); (I in (I, 2, I)); isinstance(N, int); (T > T); (L == L); (not S)
    """,
    "S": """
        (S + S); (S * (I % 3)); S[I:I]; S[::-1]; S[I]; S.upper()
        S.strip(S); S.replace(S, S); str(N)
        str(L); str(D); str(O); format(F, '.2f'); (S if B else S); S.join(map(str, L)); (S or S)
        S.title(); max(S, S); T[1]; ('%s:%d' % (S, I)); S.split(S)[-1]; twice(S); pick(B, S, S)
    """,
    "L": """
        [I, I]; [I]; (L + L); L[I:]; L[::2]; sorted(L)
        [v + I for v in L]; [v for v in L if B]; [*L, I]
        list(range(I % 6)); list(D.values()); (L if B else L); [k * v for k, v in enumerate(L)]
        [ord(c) for c in S]; sorted(L, key=lambda v: v % 3); list(evens(L)); pick(B, L, L); twice(L)
        [k - v for k, v in zip(L, L)]; sorted(set(L) - set(L))
    """,
    "D": "{S: I}; {S: I, S: I}; {c: I for c in S}; (D | D); dict(zip(S, L)); (D if B else D)",
    "T": "(I, S); (T if B else T); max(T, T); (T[0] + 1, S)",
    "O": "I; None; D.get(S); (I if B else None); (O or O); min(L, default=None)",
}
LITERALS = {
    "I": ["0", "1", "2", "3", "7", "(-1)", "(-5)", "1000", "2**47", "2**62"],
    "F": ["0.0", "0.1", "2.5", "(-1.5)", "1e10"],
    "B": ["True", "False"],
    "S": ["''", "'a'", "'12'", "' '", "'é'", "'ab c'"],
    "L": ["[]", "[3, 1, 2]"],
    "D": ["{}", "{'a': 1}"],
    "T": ["(1, 'a')"],
}
VARIABLES = {kind: [kind.lower() + "1", kind.lower() + "2"] for kind in "IFNBSLDTO"}
ACTIONS = """
    i1 += I; i2 *= I; f1 -= N; n1 += N; s1 = (s1 + S)[:30]
    l1.append(I); l2 = l1; l1[I] = I; l2.sort()
    l1 += L[:2]; d1[S] = I; d2 = d1; d1.pop(S, None); i1, i2 = i2, I; i1, s2 = T; n1, n2 = n2, n1
    i2, *l2 = L; log.append(str(N)); late = I; log.append(S); del l1[I:]; d2[S] += 1
"""
HELPERS = """
import math

from skewless import transform


def twice(x):
    return x + x


def pick(first, a, b):
    return a if first else b


def collatz(n):
    return 0 if n < 2 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)


def evens(items):
    for item in items[:9]:
        if item % 2 == 0:
            yield item
"""


def choices(text):
    return [form.strip() for form in text.replace("\n", ";").split(";") if form.strip()]


def filled(form, depth):
    """The form, with an expression for each capital that stands alone."""
    spaced = f" {form} "
    is_alone = lambda at: not (spaced[at].isalpha() or spaced[at + 2].isalpha())  # noqa: E731
    return "".join(
        expression(char, depth) if char in FORMS and is_alone(at) else char
        for at, char in enumerate(form)
    )


def expression(kind, depth):
    if depth == 0 or rng.random() < 0.25:
        return rng.choice(VARIABLES[kind] * 5 + LITERALS.get(kind, []))
    form = filled(rng.choice(choices(FORMS[kind])), depth - 1)
    return f"({form})" if form[0].isdigit() or " * 1.0" in form else form


def block(depth, in_loop):
    return ["    " + line for _ in range(rng.randint(1, 3)) for line in statement(depth, in_loop)]


def statement(depth, in_loop):
    def inner(is_loop=in_loop):
        return block(depth - 1, is_loop)

    def head(form):
        return [filled(form, 2)]

    match rng.randrange(12 if depth else 5):
        case 0 | 1:
            kind = rng.choice(list(VARIABLES))
            return head(f"{rng.choice(VARIABLES[kind])} = {kind}" + "[:20]" * (kind in "SL"))
        case 2 | 3:
            return head(rng.choice(choices(ACTIONS)))
        case 4:
            leave = ["return str(log)", "raise KeyError(S)", *["break", "continue"] * 2 * in_loop]
            return head("if B and b1:") + head("    " + rng.choice(leave))
        case 5:
            return head("if B:") + inner() + head("elif B:") + inner() + ["else:", *inner()]
        case 6:
            return ["if o1 is not None:", "    i1 = o1 + 1", *inner()]
        case 7:
            loop = rng.choice(["i1 in L[:4]", "s2 in S[:3]", "i2 in range(I % 4)", "n2 in (I, F)"])
            return head(f"for {loop}:") + inner(True) + (["else:", *inner()] * rng.randrange(2))
        case 8:
            return head("while (fuel := fuel - 1) > 0 and B:") + inner(True)
        case 9:
            return ["match i1 % 3, b2:", "    case 0, True:", *("    " + line for line in inner())]
        case 10:
            return ["try:", *inner(), "except LookupError:", *inner(), "finally:", *inner()]
    return ["try:", *inner(), "except Exception:", "    log.append('caught')"]


def function(number):
    start = """
        i2, f2, n1, n2, b2, s2, l2, log, fuel = 5, 0.5, 0, f1, not b1, 'ab', [1, 2, 3], [], 9
        d1, d2, t1, t2, o2 = {'a': 1, 'ab': 2}, {s1: 3}, (i1, s1), (0, 'z'), len(l1) or None
        if b1: late = 0
    """
    lines = [line.strip() for line in start.strip().splitlines()]
    for _ in range(3):
        lines += ["try:", *block(2, False), "except (LookupError, ValueError, ZeroDivisionError):"]
        lines += ["    log.append('failed')"]
    variables = ", ".join(name for names in VARIABLES.values() for name in names)
    lines += [f"return str([{variables}, log, late if i1 % 4 == 0 else None])"]
    parameters = "i1: int, f1: float, b1: bool, s1: str, l1: list[int], o1: int | None"
    return f"\n\n@transform\ndef f{number}({parameters}) -> str:\n    " + "\n    ".join(lines)


print(HELPERS + "\n".join(function(number) for number in range(5)))
