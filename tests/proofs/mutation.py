"""Small changes to an expression of the sum calculus."""

from dataclasses import replace

from mfode.proofs.calculus.expressions import (
    Addition,
    Named,
    Number,
    Power,
    Product,
    RealPower,
    Symbol,
    UnaryExpression,
)


def generate_mutants(expression, scope):
    """Yield each change of one coefficient, exponent, sign or index, with the kind of change."""
    match expression:
        case Number(value):
            yield "coefficient", Number(value + 1)
        case Symbol(indices=indices):
            for position, old in enumerate(indices):
                for new in sorted(index for index in scope - {old} if index.side == old.side):
                    changed = (*indices[:position], new, *indices[position + 1 :])
                    yield "index", replace(expression, indices=changed)
        case Addition(parts) | Product(parts):
            for position, part in enumerate(parts):
                changes = [
                    ("sign", -part),
                    ("coefficient", 2 * part),
                    *generate_mutants(part, scope),
                ]
                for kind, changed in changes:
                    yield (
                        kind,
                        type(expression)((*parts[:position], changed, *parts[position + 1 :])),
                    )
        case Named(body, "p" | "P" | "Q" | "r"):
            yield from generate_mutants(body, scope)
        case Named():
            yield "exponent", expression**2
        case UnaryExpression():
            if isinstance(expression, Power | RealPower):
                yield "exponent", replace(expression, exponent=expression.exponent + 1)
            for kind, body in generate_mutants(
                expression.body, scope | set(getattr(expression, "indices", ()))
            ):
                yield kind, replace(expression, body=body)
