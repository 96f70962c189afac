"""The kinds of loops, which linalg.generic and vector.contract write as strings."""

from sparse_opt.ir import ArrayAttr, Attribute, EnumAttr, Malformed, StringAttr, suggest


def read_iterator_types(attributes: dict[str, Attribute], kind: type[EnumAttr]) -> None:
    def read(item: Attribute) -> Attribute:
        if isinstance(item, StringAttr) and item.value not in kind.cases:
            hint = suggest(item.value, kind.cases)
            raise Malformed(f'an iterator is "parallel" or "reduction", not {item}{hint}')
        return kind(item.value) if isinstance(item, StringAttr) else item

    if isinstance(listed := attributes.get("iterator_types"), ArrayAttr):
        attributes["iterator_types"] = ArrayAttr(tuple(map(read, listed)))
