apiVersion: v2
name: tradelane
description: Tradelane worlds on Agones, each with one server, kept in PostgreSQL
version: 0.1.0
appVersion: 0.1.0
