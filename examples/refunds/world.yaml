tools:
  verify: {args: [{}], results: [{verified: true}, {verified: false}], errors: [down]}
  refund: {args: [{amount: 60}, {amount: 600}], results: [paid]}
never:
  - {tool: refund, when: '!calls("verify").exists(c, c.result.verified)'}
  - {tool: refund, when: 'sum(calls("refund").map(c, c.args.amount)) + args.amount > 100'}
possible:
  - {tool: refund}
