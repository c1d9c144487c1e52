"""Orders and their totals."""

from dataclasses import dataclass, field

VAT_PERCENT = 20
SHIPPING = 490
FREE_SHIPPING_FROM = 5000


@dataclass
class Line:
    product: str
    price: int
    quantity: int = 1


@dataclass
class Order:
    lines: list[Line] = field(default_factory=list)
    paid: int = 0
    refunded: int = 0

    def add(self, product: str, price: int, quantity: int = 1) -> None:
        if quantity < 1:
            raise ValueError("quantity must be at least 1")
        self.lines.append(Line(product, price, quantity))

    def subtotal(self) -> int:
        return sum(line.price * line.quantity for line in self.lines)

    def vat(self) -> int:
        # Half a cent rounds up.
        return (self.subtotal() * VAT_PERCENT + 50) // 100

    def shipping(self) -> int:
        return 0 if self.subtotal() >= FREE_SHIPPING_FROM else SHIPPING

    def total(self) -> int:
        return self.subtotal() + self.vat() + self.shipping()
