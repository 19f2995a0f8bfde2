# This model tries to refund an order that it has not looked up.
- calls: [{name: refund, args: {order: A1}}]
- calls: [{name: get_order, args: {order: A1}}]
- calls: [{name: refund, args: {order: A1}}]
- Order A1 is refunded.
