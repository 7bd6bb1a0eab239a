network_sources = files(
  'admission.c',
  'announcement.c',
  'listener.c',
  'log.c',
  'network.c',
  'outbox.c',
  'pending.c',
  'sending.c',
  'tasks.c',
)
