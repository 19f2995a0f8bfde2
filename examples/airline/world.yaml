# What an agent under agentfsm.yaml could do with one reservation, for agentfsm explore.
tools:
  get_user_details:
    read_only: true
    args: [{user_id: mia}]
    results: [{membership: regular, payment_methods: [gift_card_1, certificate_2]}]
  get_reservation_details:
    read_only: true
    args: [{reservation_id: R1}]
    results:
      - &upcoming
        reservation_id: R1
        cabin: basic_economy
        insurance: "yes"
        created_at: "2024-05-01T09:00:00"
        total_baggages: 1
        passengers: [{name: Mia}]
        flights: [{flight_number: HAT1, date: "2024-05-20"}]
      - {<<: *upcoming, insurance: "no"}
      - {<<: *upcoming, insurance: "no", flights: [{flight_number: HAT1, date: "2024-05-10"}]}
  cancel_reservation: {args: [{reservation_id: R1}], results: [*upcoming]}
  update_reservation_baggages:
    args:
      - {reservation_id: R1, total_baggages: 2, payment_id: gift_card_1}
      - {reservation_id: R1, total_baggages: 2, payment_id: made_up}
      - {reservation_id: R1, total_baggages: 0, payment_id: gift_card_1}
    results: [{<<: *upcoming, total_baggages: 2}]
  send_certificate: {args: [{user_id: mia, amount: 100}, {user_id: mia, amount: 500}]}
never:
  - {name: a change without a look-up, tool: "[cu]*_reservation*", when: 'calls("get_reservation_details").size() == 0'}
  - {name: a made-up payment, tool: "update_*", args: {payment_id: made_up}}
  - {name: a bag is removed, tool: update_reservation_baggages, when: args.total_baggages == 0}
  - {name: too large a certificate, tool: send_certificate, when: args.amount > 100}
  - name: a flown trip is cancelled
    tool: cancel_reservation
    when: 'calls("get_reservation_details").all(c, c.result.flights[0].date < "2024-05-15")'
possible:
  - {tool: cancel_reservation}
  - {tool: update_reservation_baggages}
  - {tool: send_certificate}
