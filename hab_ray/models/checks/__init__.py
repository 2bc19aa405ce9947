"""What a stored member must be before a library sees it: the libraries trust what a file states.

A booster's file is never passed on. Its library gets a new one, written from the checked parts, so
nothing unchecked reaches it and the two cannot read the same bytes differently.
"""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)
