(define (domain bins-gripper)
  (:requirements :strips)
  (:predicates (in ?part ?bin) (open ?bin) (closed ?bin) (held ?part) (hand-empty))
  (:action open-lid
    :parameters (?bin)
    :precondition (and (hand-empty) (closed ?bin))
    :effect (and (open ?bin) (not (closed ?bin))))
  (:action close-lid
    :parameters (?bin)
    :precondition (and (hand-empty) (open ?bin))
    :effect (and (closed ?bin) (not (open ?bin))))
  (:action pick
    :parameters (?part ?bin)
    :precondition (and (hand-empty) (in ?part ?bin) (open ?bin))
    :effect (and (held ?part) (not (hand-empty)) (not (in ?part ?bin))))
  (:action place
    :parameters (?part ?bin)
    :precondition (and (held ?part) (open ?bin))
    :effect (and (hand-empty) (in ?part ?bin) (not (held ?part)))))
