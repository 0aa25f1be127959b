(define (domain bins)
  (:requirements :strips)
  (:predicates (in ?part ?bin) (open ?bin) (closed ?bin))
  (:action open-lid :parameters (?bin) :precondition (closed ?bin) :effect (and (open ?bin) (not (closed ?bin))))
  (:action close-lid :parameters (?bin) :precondition (open ?bin) :effect (and (closed ?bin) (not (open ?bin))))
  (:action move
    :parameters (?part ?from ?to)
    :precondition (and (in ?part ?from) (open ?from) (open ?to))
    :effect (and (in ?part ?to) (not (in ?part ?from)))))
