"""What a pickle holds."""

from typing import Any, ClassVar


class PickledWithoutCaches:
    """For a dataclass whose cached properties are large, or are kernels that cannot be pickled."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
