"""Lines of a receipt, for an order or for a carrier's quote."""


def shipping_line(delivery) -> str:
    return f"Shipping: {delivery.shipping()}"


def free_shipping_line(delivery) -> str:
    return "" if delivery.shipping() else "Shipped free of charge"
