; Mats are bases that are not on anything; `table` holds if there is one.
(define (domain blocks-gripper)
  (:requirements :strips)
  (:predicates (on ?block ?base) (on-table ?block) (clear ?base) (held ?block) (hand-empty) (table))
  (:action pick
    :parameters (?block ?from)
    :precondition (and (hand-empty) (on ?block ?from) (clear ?block))
    :effect (and (held ?block) (clear ?from) (not (hand-empty)) (not (on ?block ?from)) (not (clear ?block))))
  (:action place
    :parameters (?block ?to)
    :precondition (and (held ?block) (clear ?to))
    :effect (and (hand-empty) (on ?block ?to) (clear ?block) (not (held ?block)) (not (clear ?to))))
  (:action pick-from-table
    :parameters (?block)
    :precondition (and (hand-empty) (on-table ?block) (clear ?block))
    :effect (and (held ?block) (not (hand-empty)) (not (on-table ?block)) (not (clear ?block))))
  (:action place-on-table
    :parameters (?block)
    :precondition (and (table) (held ?block))
    :effect (and (hand-empty) (on-table ?block) (clear ?block) (not (held ?block)))))
