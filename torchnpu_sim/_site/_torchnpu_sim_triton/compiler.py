from triton.backends import compiler


class Placeholder(compiler.BaseBackend):
    @staticmethod
    def supports_target(target: object) -> bool:
        return False


Placeholder.__abstractmethods__ = frozenset()  # they differ between releases
