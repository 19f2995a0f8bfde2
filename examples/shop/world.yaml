# No order is refunded before it has been looked up, and a refund is still possible.
tools:
  get_order: {args: [{order: A1}, {order: A2}], results: [{status: delivered}], errors: [down], read_only: true}
  refund: {args: [{order: A1}, {order: A2}], results: [refunded]}
never:
  - {tool: refund, when: '!calls("get_order").exists(c, c.args.order == args.order)'}
possible:
  - {tool: refund}
