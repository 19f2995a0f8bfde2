rules:
  - tool: refund
    when: 'calls("get_order", {"order": args.order}).size() == 0'
    action: deny
