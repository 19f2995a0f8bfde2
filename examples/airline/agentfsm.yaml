# The airline policy of tau-bench (MIT, Sierra), as far as calls and results can show it.
# The policy's clock stands at 2024-05-15 15:00.
rules:
  - name: look-up-first
    tool: "*_reservation*"
    when: >-
      tool != "get_reservation_details" && has(args.reservation_id)
      && !calls("*_reservation*").exists(c, c.result.reservation_id == args.reservation_id)
    action: deny
    text: Look the reservation up before you change it.

  - name: known-payment
    tool: "update_reservation_*"
    when: has(args.payment_id) && !seen(args.payment_id)
    action: deny
    text: Use a payment method from the user's profile.

  - name: booking-payment
    tool: book_reservation
    when: >-
      cel.bind(ids, args.payment_methods.map(p, p.payment_id),
        ids.exists(id, !seen(id))
        || ids.filter(id, id.startsWith("certificate")).size() > 1
        || ids.filter(id, id.startsWith("credit_card")).size() > 1
        || ids.filter(id, id.startsWith("gift_card")).size() > 3)
    action: deny
    text: A booking takes at most one certificate, one credit card and three gift cards, all from the user's profile.

  - name: five-passengers
    tool: book_reservation
    when: args.passengers.size() > 5
    action: deny
    text: A reservation has at most five passengers.

  - name: bag-allowance
    tool: book_reservation
    when: >-
      cel.bind(free, {
          "regular": {"basic_economy": 0, "economy": 1, "business": 2},
          "silver": {"basic_economy": 1, "economy": 2, "business": 3},
          "gold": {"basic_economy": 2, "economy": 3, "business": 3}
        }[last("get_user_details", {"user_id": args.user_id}).result.membership][args.cabin],
        args.nonfree_baggages != math.greatest(0, args.total_baggages - free * args.passengers.size()))
    action: deny
    text: Look the user up, and charge for just the bags above their allowance.

  # Each of the next rules reads the reservation as the latest result showed it, which may be its booking.
  - name: basic-economy
    tool: update_reservation_flights
    when: >-
      cel.bind(r, calls("*_reservation*").map(c, c.result).filter(r, r.reservation_id == args.reservation_id).reverse()[0],
        r.cabin == "basic_economy" && args.cabin == "basic_economy"
        && args.flights.map(f, f.flight_number + f.date) != r.flights.map(f, f.flight_number + f.date))
    action: deny
    text: The flights of a basic economy reservation cannot be changed.

  - name: change-payment
    tool: update_reservation_flights
    when: args.payment_id.startsWith("certificate")
    action: deny
    text: A change is paid with a gift card or a credit card.

  - name: no-fewer-bags
    tool: update_reservation_baggages
    when: >-
      args.total_baggages < calls("*_reservation*").map(c, c.result).filter(r, r.reservation_id == args.reservation_id).reverse()[0].total_baggages
    action: deny
    text: Checked bags can be added, and not removed.

  - name: same-passengers
    tool: update_reservation_passengers
    when: >-
      args.passengers.size() != calls("*_reservation*").map(c, c.result).filter(r, r.reservation_id == args.reservation_id).reverse()[0].passengers.size()
    action: deny
    text: The number of passengers cannot be changed.

  - name: not-flown
    tool: cancel_reservation
    when: >-
      calls("*_reservation*").map(c, c.result).filter(r, r.reservation_id == args.reservation_id).reverse()[0].flights.exists(f, f.date < "2024-05-15")
    action: deny
    text: A trip that has begun cannot be cancelled. Transfer the user to a human agent.

  # No tool says whether the airline cancelled a flight, so a person decides the rest.
  - name: may-cancel
    tool: cancel_reservation
    when: >-
      cel.bind(r, calls("*_reservation*").map(c, c.result).filter(r, r.reservation_id == args.reservation_id).reverse()[0],
        r.created_at < "2024-05-14T15:00:00" && r.cabin != "business" && r.insurance != "yes")
    action: ask
    text: After 24 hours, an uninsured economy trip can be cancelled only if the airline cancelled the flight.

  - name: compensation
    tool: send_certificate
    when: >-
      !calls("get_reservation_details").exists(c,
        (c.result.insurance == "yes" || c.result.cabin == "business"
          || last("get_user_details", {"user_id": args.user_id}).result.membership != "regular")
        && (args.amount == 100 * c.result.passengers.size()
          || args.amount == 50 * c.result.passengers.size()
            && calls("cancel_reservation").size() + calls("update_reservation_flights").size() > 0))
    action: deny
    text: >-
      Only members, the insured and business passengers get a certificate: $100 each for a cancelled
      flight, or $50 each for a delayed one once the reservation is changed or cancelled.
