apiVersion: v2
name: guestbook
version: 0.1.0
description: The chart of the demo. It has a hook, a random password and no pod.
