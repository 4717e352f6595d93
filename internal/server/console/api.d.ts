// What the console reads of internal/service/api. A test compares the two.
declare namespace api {
  type Role = "read" | "write" | "admin";
  type Counts = Record<string, number>;
  type Values = Record<string, unknown> | null;

  interface Grant { project: string; role: Role; run?: boolean }
  interface Token { name: string; grants: Grant[]; expires: string }
  interface AuditEntry {
    id: number; time: string; actor: string; address?: string; action: string;
    project?: string; stack?: string; detail?: string; refused?: boolean;
  }

  interface Stack {
    id: string; project: string; name: string; tags?: Record<string, string>; status: string;
    resources: number; latest?: Update; drift?: Drift; problem?: string;
  }
  interface Update {
    number: number; kind: string; message?: string; user?: string; commit?: string; start: string; end?: string;
    result: string; changes?: Counts; resources: number; run?: string;
  }
  interface Drift {
    checked: string; drifted: number; unchecked: number; complete: boolean; names?: string[]; run?: string; stale?: boolean;
  }
  interface State { resources: Resource[]; outputs: Values; pending: Doubt[]; references: string[] }
  interface Resource {
    key: number; urn: string; name: string; type: string; id?: string; parent?: number; needs?: number[]; marks?: string[];
  }
  interface ResourceDetail { inputs: Values; outputs: Values; provider?: string; created?: string; modified?: string }
  interface Doubt { urn: string; name: string; type: string; action: string; since: string }
  interface Found { matches: Match[]; more?: boolean; unread?: string[] }
  interface Match { stackId: string; project: string; stack: string; resource: Resource }
  interface Step { urn: string; name: string; type: string; op: string; status: string; lines?: string[] }
  interface Difference { update: Update; steps: Step[]; unchanged: number; outputs?: string[]; config?: string[]; problem?: string }

  interface Run {
    id: string; kind: string; update?: number; started: string; ended?: string; outcome: string;
    planned?: Counts; changes?: Counts; job?: string; actor?: string;
  }
  interface RunEvent { time: string; type: string; step?: Step; severity?: string; text?: string }
  interface RunReport { run: Run; first: number; events: RunEvent[]; more?: boolean }

  interface Source {
    repository: string; ref?: string; dir?: string; pool?: string; reads?: string[]; driftSeconds?: number; onUpstream?: string;
    problem?: string;
  }
  interface Job {
    id: string; stackId: string; project: string; stack: string; kind: string; status: string; trigger: string;
    actor?: string; message?: string; commit?: string; plan?: string; applies?: string; appliedBy?: string;
    attempt: number; worker?: string; queued: string; started?: string; ended?: string;
    changes?: Counts; problem?: string; doubts?: Doubt[]; runs?: string[];
  }
  interface Approval { plan: string; commit: string }
}
