hostPaths: [{prefix: /var/log, readOnly: true}, {prefix: /run, readOnly: true}, {prefix: /srv}]
volumeTypes: [emptyDir, glusterfs, gcePersistentDisk]
