import type { Ref } from '../../src/api/kind.ts';
import type { Account } from '../../src/api/nats/account-schema.ts';
import { ACCOUNT, ACCOUNT_EXPORT, ACCOUNT_ID, ACCOUNT_IMPORT, labelOf } from '../../src/api/nats/kinds.ts';
import type { AccountExport, AccountImport } from '../../src/api/nats/rule-schema.ts';
import { conditionOf, type KubeObject, type Name } from '../../src/api/resource.ts';
import { planExport, planImport, type ChildPlan, type Parent } from '../../src/plan/nats/children.ts';
import { load, type Preview } from '../core/module.ts';
import { beside, importWarning } from './account-inputs.ts';
import { importCheckFor } from './import-consent.ts';
import type { Services } from './services.ts';

export type ChildReads = {
  observeNatsExport(ref: Ref): Promise<ChildPlan>;
  /** `warning` names the rules that have no export; `isNews` if status does not say so yet. */
  observeNatsImport(ref: Ref): Promise<{ plan: ChildPlan; warning: string; isNews: boolean }>;
};

export function childReads({ kube }: Services): ChildReads {
  async function parentOf(child: KubeObject, ref: Name): Promise<Parent> {
    const name = beside(child, ref);
    return { name, account: await kube.get<Account>(ACCOUNT, name) };
  }

  return {
    async observeNatsExport(ref) {
      const child = await load<AccountExport>(kube, ACCOUNT_EXPORT, ref);
      return planExport(child, await parentOf(child, { name: child.spec.accountName }));
    },

    async observeNatsImport(ref) {
      const child = await load<AccountImport>(kube, ACCOUNT_IMPORT, ref);
      const [parent, other] = await Promise.all([
        parentOf(child, { name: child.spec.accountName }),
        parentOf(child, child.spec.exportAccountRef),
      ]);
      const [importer, exporter] = [parent.account, other.account];
      const warnings =
        importer && exporter
          ? child.spec.rules.flatMap((rule) => importWarning(rule, importer, exporter))
          : [];
      const warning = warnings.join(' ');
      const isNews = !(conditionOf(child, 'Ready')?.message ?? '').includes(warning);
      return { plan: planImport(child, parent, other), warning, isNews };
    },
  };
}

/** The import changes nothing by itself, but its Account may be refused it. */
export function importPreview(services: Services): Preview {
  return {
    kind: ACCOUNT_IMPORT,
    async changes(object) {
      const { accountName, exportAccountRef, rules } = (object as AccountImport).spec;
      const [importer, exporter] = await Promise.all(
        [{ name: accountName }, exportAccountRef].map((name) =>
          services.kube.get<Account>(ACCOUNT, beside(object, name)),
        ),
      );
      const account = labelOf(exporter, ACCOUNT_ID);
      if (!importer || !account || exporter?.metadata.namespace === object.metadata.namespace) return [];
      const check = importCheckFor(services, importer, { id: labelOf(importer, ACCOUNT_ID) ?? '' });
      const refusal = (await Promise.all(rules.map((rule) => check({ ...rule, account })))).find(Boolean);
      if (refusal) throw refusal;
      return [];
    },
  };
}
