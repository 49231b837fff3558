/** Pinned conda-forge packages that are installed together, and the programs that they provide. */
export const BUNDLES = {
  base: {
    packages: [
      'temporalio-cli=1.7.0',
      'etcd=3.4.16',
      'kubernetes-server=1.34.3',
      'kubernetes-client=1.34.3',
      'kubernetes-helm=4.2.0',
      'mailpit=1.30.1',
    ],
    programs: ['temporal', 'etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl', 'helm', 'mailpit'],
  },
  // For the tests alone: the oldest Helm that the worker supports.
  helm3: { packages: ['kubernetes-helm=3.16.4'], programs: ['helm'] },
  postgresql: { packages: ['postgresql=17'], programs: ['postgres', 'initdb', 'psql'] },
  vault: { packages: ['vault=1.21.4'], programs: ['vault'] },
  linters: {
    packages: ['actionlint=1.7.12', 'docker-compose=5.5.1'],
    programs: ['actionlint', 'docker-compose'],
  },
} as const;

export type Bundle = keyof typeof BUNDLES;
export type Program = (typeof BUNDLES)[Bundle]['programs'][number];
