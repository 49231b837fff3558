import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { POD } from '../../src/api/builtin.ts';
import { apiVersionOf, manifest, type Resource } from '../../src/api/resource.ts';
import { hasReason, unless } from '../../src/clients/kube/errors.ts';
import { Inputs, isZitadel, MissingInput } from './inputs.ts';
import { NODE_NAME } from './logs.ts';
import { now, persistently, sleep } from './tasks.ts';
import type { Host } from './host.ts';
import type { Container, Deployment, Job, PodTemplate } from './types.ts';

type ContainerState =
  | { waiting: { reason: string; message?: string } }
  | { running: { startedAt: string } }
  | { terminated: { exitCode: number; reason: string; finishedAt: string } };

const CREATING: ContainerState = { waiting: { reason: 'ContainerCreating' } };

/** A Pod object, and the folder that stands for its file system. */
export class Pod {
  readonly namespace: string;
  readonly template: PodTemplate;
  readonly root: string;
  /** The one container that really runs. */
  readonly zitadel?: Container;
  restarts = 0;

  constructor(
    readonly host: Host,
    private readonly ownerType: Resource,
    private readonly owner: Job | Deployment,
    readonly name: string,
    readonly signal: AbortSignal,
  ) {
    this.namespace = owner.metadata.namespace ?? '';
    this.template = owner.spec.template;
    this.root = join(host.settings.dir, 'pods', `${host.cluster}_${this.namespace}_${name}`);
    this.zitadel = this.template.spec.containers.find(isZitadel);
  }

  async create(): Promise<void> {
    const { name, namespace, ownerType, template } = this;
    const { name: ownerName, uid } = this.owner.metadata;
    const owner = {
      apiVersion: apiVersionOf(ownerType),
      kind: ownerType.kind,
      name: ownerName,
      uid,
      controller: true,
    };
    const metadata = { ...template.metadata, name, namespace, ownerReferences: [owner] };
    // With a grace period, a deleted pod would wait for a kubelet.
    const spec = { ...template.spec, nodeName: NODE_NAME, terminationGracePeriodSeconds: 0 };
    // As with a real controller, a refusal (a missing ServiceAccount, say) is tried again.
    for (;;) {
      try {
        // Not an apply, which refuses a variable that is set twice. After a restart of the node, the pod is there.
        await unless('WriteConflict', this.host.kube.create(POD, manifest(POD, metadata, { spec })));
        return;
      } catch (error) {
        console.error(String(error));
        await sleep(1000, this.signal);
      }
    }
  }

  /** Waits for images, Secrets and ConfigMaps, fills the folder, and gives the Zitadel container's variables. */
  async prepare(): Promise<Record<string, string>> {
    const { containers, initContainers = [] } = this.template.spec;
    await this.pull([...initContainers, ...(this.zitadel ? [this.zitadel] : containers)]);
    return this.host.until(this.namespace, () => this.readInputs(), this.signal);
  }

  /** Never ends if an image is missing. As on a real node, Zitadel does not wait for its sidecars' images. */
  async pull(containers: Container[]): Promise<void> {
    const lacksImage = ({ image }: Container): boolean => /:[^/]*missing[^/]*$/.test(image);
    if (!containers.some(lacksImage)) return;
    await this.report('Pending', (container) =>
      lacksImage(container)
        ? { waiting: { reason: 'ImagePullBackOff', message: `Back-off pulling image "${container.image}"` } }
        : CREATING,
    );
    await sleep(2 ** 31 - 1, this.signal);
  }

  running(ready = true): Promise<void> {
    return this.report('Running', () => ({ running: { startedAt: now() } }), ready);
  }

  crashing(exitCode: number): Promise<void> {
    const waiting = {
      reason: 'CrashLoopBackOff',
      message: `back-off restarting failed container (exit ${exitCode})`,
    };
    return this.report('Running', () => ({ waiting }));
  }

  finished(zitadelExitCode: number): Promise<void> {
    return this.report(zitadelExitCode === 0 ? 'Succeeded' : 'Failed', (container) => {
      const exitCode = container === this.zitadel ? zitadelExitCode : 0;
      return { terminated: { exitCode, reason: exitCode === 0 ? 'Completed' : 'Error', finishedAt: now() } };
    });
  }

  clearFiles(): void {
    rmSync(this.root, { recursive: true, force: true });
  }

  async delete(): Promise<void> {
    this.clearFiles();
    await persistently(() => this.host.kube.delete(POD, { name: this.name, namespace: this.namespace }));
  }

  private async readInputs(): Promise<Record<string, string> | undefined> {
    const inputs = new Inputs(this.host.kube, this.namespace);
    const { containers } = this.template.spec;
    try {
      const environments = await Promise.all(containers.map((container) => inputs.environment(container)));
      await inputs.mount(this.template.spec, this.root);
      return environments[containers.findIndex(isZitadel)] ?? {};
    } catch (error) {
      if (!(error instanceof MissingInput)) throw error;
      const waiting = { reason: 'CreateContainerConfigError', message: error.message };
      await this.report('Pending', () => ({ waiting }));
      return undefined;
    }
  }

  private async report(
    phase: string,
    stateOf: (container: Container) => ContainerState,
    ready = false,
  ): Promise<void> {
    const { containers, initContainers } = this.template.spec;
    const statusOf = (container: Container, state = stateOf(container)): object => {
      const { name, image } = container;
      return { name, image, imageID: '', ready, restartCount: this.restarts, state };
    };
    const done = { terminated: { exitCode: 0, reason: 'Completed', finishedAt: now() } };
    const status = {
      phase,
      conditions: [{ type: 'Ready', status: ready ? 'True' : 'False' }],
      containerStatuses: containers.map((container) => statusOf(container)),
      initContainerStatuses: initContainers?.map((container) =>
        statusOf(container, phase === 'Pending' ? undefined : done),
      ),
    };
    const name = { name: this.name, namespace: this.namespace };
    await persistently(() => this.host.kube.patch(POD, name, { status }, 'status'), this.signal).catch(
      (error: unknown) => {
        // A pod that someone deleted must not end its workload.
        this.signal.throwIfAborted();
        if (!hasReason(error, 'NotFound')) console.error(String(error));
      },
    );
  }
}
