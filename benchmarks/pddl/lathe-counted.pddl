; The same lathe with counts in place of named parts, which spares a planner their symmetry.
(define (domain lathe-counted)
  (:requirements :strips)
  (:predicates (tray ?count) (crate ?count) (next ?fewer ?more)
               (chuck-empty) (chuck-raw) (chuck-finished) (door-open) (door-closed))
  (:action open-door :parameters () :precondition (door-closed) :effect (and (door-open) (not (door-closed))))
  (:action close-door :parameters () :precondition (door-open) :effect (and (door-closed) (not (door-open))))
  (:action load
    :parameters (?fewer ?more)
    :precondition (and (next ?fewer ?more) (tray ?more) (chuck-empty) (door-open))
    :effect (and (tray ?fewer) (chuck-raw) (not (tray ?more)) (not (chuck-empty))))
  (:action run
    :parameters ()
    :precondition (and (chuck-raw) (door-closed))
    :effect (and (chuck-finished) (not (chuck-raw))))
  (:action unload
    :parameters (?fewer ?more)
    :precondition (and (next ?fewer ?more) (crate ?fewer) (chuck-finished) (door-open))
    :effect (and (crate ?more) (chuck-empty) (not (crate ?fewer)) (not (chuck-finished)))))
