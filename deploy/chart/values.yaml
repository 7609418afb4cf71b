# An image that deploy/Dockerfile has built, such as registry.example/tradelane-sandbox:1. It must be given.
image: ""

# What the game's environment variables start with. For a game named my-game it is MY_GAME_.
variablePrefix: TRADELANE_SANDBOX_

# A Secret that has the database's URL. Make it first.
database:
  secretName: tradelane-database
  secretKey: url

# One server runs for each. `settings` has keys of config.toml, which override those below. With `hostPort` the world keeps that UDP
# port on whichever node it runs, and otherwise Agones chooses one at each start.
worlds:
  sol:
    settings: {}

settings:
  max_players: 256
  autosave: 10s
  log_format: json

resources:
  requests:
    cpu: "1"
    memory: 512Mi
  limits:
    memory: 1Gi

# A PodMonitor, which needs the Prometheus operator.
podMonitor: false
