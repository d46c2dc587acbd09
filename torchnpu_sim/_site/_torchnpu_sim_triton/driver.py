from triton.backends import driver


class Placeholder(driver.DriverBase):
    @classmethod
    def is_active(cls) -> bool:
        return False


Placeholder.__abstractmethods__ = frozenset()  # they differ between releases
