; A block moves in one step. Mats are bases that are not on anything; `table` holds if there is one.
(define (domain blocks)
  (:requirements :strips :equality :negative-preconditions)
  (:predicates (on ?block ?base) (on-table ?block) (clear ?base) (table))
  (:action move
    :parameters (?block ?from ?to)
    :precondition (and (on ?block ?from) (clear ?block) (clear ?to) (not (= ?block ?to)))
    :effect (and (on ?block ?to) (clear ?from) (not (on ?block ?from)) (not (clear ?to))))
  (:action move-to-table
    :parameters (?block ?from)
    :precondition (and (table) (on ?block ?from) (clear ?block))
    :effect (and (on-table ?block) (clear ?from) (not (on ?block ?from))))
  (:action move-from-table
    :parameters (?block ?to)
    :precondition (and (on-table ?block) (clear ?block) (clear ?to) (not (= ?block ?to)))
    :effect (and (on ?block ?to) (not (on-table ?block)) (not (clear ?to)))))
