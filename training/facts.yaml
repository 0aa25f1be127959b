# A list of facts read from the picture, one for each skill's result.
model: facts
min_confidence: 0.8
