(define (domain assembly)
  (:requirements :strips :equality :negative-preconditions)
  (:predicates (loose ?part) (clear ?part) (on ?part ?base))
  (:action fix
    :parameters (?part ?base)
    :precondition (and (loose ?part) (clear ?part) (clear ?base) (not (= ?part ?base)))
    :effect (and (on ?part ?base) (not (loose ?part)) (not (clear ?base)))))
