# The server does not start without this file. The values suit a single server.
history.transferProcessorMaxPollRPS:
  - value: 2000
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1
