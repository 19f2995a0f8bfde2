# No refund before the customer is verified, and no more than 100 in all.
rules:
  - {tool: refund, when: 'sum(calls("refund").map(c, c.args.amount)) + args.amount > 100', action: deny}
workflow:
  start: identify
  phases:
    identify: {tools: [verify], after: {verify: [{when: result.verified, to: serve}]}}
    serve: {}
