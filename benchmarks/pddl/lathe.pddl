(define (domain lathe)
  (:requirements :strips)
  (:predicates (in-tray ?part) (raw-in-chuck ?part) (finished-in-chuck ?part) (in-crate ?part)
               (chuck-empty) (door-open) (door-closed))
  (:action open-door :parameters () :precondition (door-closed) :effect (and (door-open) (not (door-closed))))
  (:action close-door :parameters () :precondition (door-open) :effect (and (door-closed) (not (door-open))))
  (:action load
    :parameters (?part)
    :precondition (and (in-tray ?part) (chuck-empty) (door-open))
    :effect (and (raw-in-chuck ?part) (not (in-tray ?part)) (not (chuck-empty))))
  (:action run
    :parameters (?part)
    :precondition (and (raw-in-chuck ?part) (door-closed))
    :effect (and (finished-in-chuck ?part) (not (raw-in-chuck ?part))))
  (:action unload
    :parameters (?part)
    :precondition (and (finished-in-chuck ?part) (door-open))
    :effect (and (in-crate ?part) (chuck-empty) (not (finished-in-chuck ?part)))))
