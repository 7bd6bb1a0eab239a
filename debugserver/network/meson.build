network_sources = files(
  'admission.c',
  'descriptors.c',
  'identity.c',
  'listener.c',
  'log.c',
  'network.c',
  'outbox.c',
  'pending.c',
  'rest.c',
  'tasks.c',
)
