// Facts about TypeScript and JavaScript, from the TypeScript compiler. ../facts.rs gives the format.

import { readFileSync } from 'node:fs'
import ts from 'typescript'

type Span = [number, number]
type Edit = [number, number, string]

interface Facts {
  contract: string
  placeholder?: boolean
  twinned?: boolean
  span?: Span
  name?: Span
  params?: Span[]
  add_param?: Edit
  types?: Span[]
  result?: Span
  hide?: Edit
  toggle_async?: Edit
  members?: Span[]
  add_member?: Edit
  body?: Span
}

const printer = ts.createPrinter({ removeComments: true })
const print = (node: ts.Node): string =>
  printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile())
const span = (node: ts.Node): Span => [node.getStart(), node.getEnd()]
const insert = (at: number, text: string): Edit => [at, at, text]
const typeSpans = (nodes: readonly ts.Node[]): Span[] =>
  nodes.flatMap((node) =>
    (ts.isParameter(node) || ts.isPropertySignature(node)) && node.type ? [span(node.type)] : [],
  )

function modifiers(node: ts.Node): readonly ts.Modifier[] {
  return (ts.canHaveModifiers(node) ? ts.getModifiers(node) : undefined) ?? []
}

function modifier(node: ts.Node, kind: ts.SyntaxKind): ts.Modifier | undefined {
  return modifiers(node).find((one) => one.kind === kind)
}

function keywords(node: ts.Node): string {
  return modifiers(node)
    .map((one) => `${one.getText()} `)
    .join('')
}

function generics(node: { typeParameters?: readonly ts.TypeParameterDeclaration[] }): string {
  return node.typeParameters ? `<${node.typeParameters.map(print).join(', ')}>` : ''
}

/** `lead` is what the contract has before the parameters; `asyncAt` is where `async` would go. */
function callable(node: ts.FunctionLikeDeclaration, lead: string, asyncAt?: number): Facts {
  const { parameters, type, body } = node
  const keyword = modifier(node, ts.SyntaxKind.AsyncKeyword)
  const hasParentheses = node.getSourceFile().text[parameters.pos - 1] === '('
  const last = body && ts.isBlock(body) ? body.statements.at(-1) : undefined
  const toggle: Edit | undefined = keyword
    ? [...span(keyword), '']
    : asyncAt === undefined
      ? undefined
      : insert(asyncAt, 'async ')
  return {
    contract: `${lead}${generics(node)}(${parameters.map(print).join(', ')})${type ? `: ${print(type)}` : ''}`,
    placeholder:
      last !== undefined &&
      ts.isThrowStatement(last) &&
      /not.?implemented|unimplemented|todo/i.test(last.getText()),
    params: hasParentheses ? parameters.map(span) : [],
    add_param: hasParentheses ? insert(parameters.pos, 'added, ') : undefined,
    types: typeSpans(parameters),
    result: type && span(type),
    toggle_async: type ? undefined : toggle,
    body: body && span(body),
  }
}

/** Callers cannot see the signature of a function that implements overloads. */
function isHidden(node: ts.FunctionLikeDeclaration, siblings: readonly ts.Node[]): boolean {
  const previous = siblings[siblings.indexOf(node) - 1] as ts.FunctionLikeDeclaration | undefined
  return (
    node.body !== undefined &&
    previous?.kind === node.kind &&
    !previous.body &&
    previous.name?.getText() === node.name?.getText()
  )
}

function closed(node: ts.Node, members: ts.NodeArray<ts.Node>, added: string): Facts {
  const unique = members.filter((member) =>
    members.every((other) => other === member || other.getText() !== member.getText()),
  )
  return {
    contract: print(node),
    members: unique.map(span),
    add_member: insert(members.pos, added),
    types: typeSpans(unique),
  }
}

function classMember(
  node: ts.ClassElement,
  siblings: readonly ts.ClassElement[],
): Facts | undefined {
  const { name } = node
  if (!name || !ts.isIdentifier(name) || modifier(node, ts.SyntaxKind.PrivateKeyword))
    return undefined
  const access =
    modifier(node, ts.SyntaxKind.PublicKeyword) ?? modifier(node, ts.SyntaxKind.ProtectedKeyword)
  const start = (modifiers(node)[0] ?? (ts.isAccessor(node) ? node : name)).getStart()
  const hide: Edit = access ? [...span(access), 'private'] : insert(start, 'private ')
  const common = { span: span(node), name: span(name), hide }
  const mark =
    (ts.isMethodDeclaration(node) || ts.isPropertyDeclaration(node)) && node.questionToken
      ? '?'
      : ''
  if (ts.isMethodDeclaration(node) && !isHidden(node, siblings)) {
    const lead = `${keywords(node)}${node.asteriskToken ? '*' : ''}${name.text}${mark}`
    return { ...callable(node, lead, (node.asteriskToken ?? name).getStart()), ...common }
  }
  if (ts.isAccessor(node)) {
    return {
      ...callable(node, `${keywords(node)}${ts.isGetAccessor(node) ? 'get' : 'set'} ${name.text}`),
      ...common,
    }
  }
  if (ts.isPropertyDeclaration(node) && node.type) {
    return {
      contract: `${keywords(node)}${name.text}${mark}: ${print(node.type)}`,
      types: [span(node.type)],
      ...common,
    }
  }
  return undefined
}

function variable(statement: ts.VariableStatement, node: ts.VariableDeclaration): Facts {
  const { initializer, type } = node
  const name = node.name.getText()
  if (
    !type &&
    initializer &&
    (ts.isArrowFunction(initializer) || ts.isFunctionExpression(initializer)) &&
    !initializer.asteriskToken
  ) {
    return callable(initializer, `${keywords(initializer)}${name}`, initializer.getStart())
  }
  return {
    contract: `${keywords(statement)}const ${name}${type ? `: ${print(type)}` : ''}`,
    types: type && [span(type)],
  }
}

function* statement(node: ts.Statement, siblings: readonly ts.Statement[]): Generator<Facts> {
  const exported = modifier(node, ts.SyntaxKind.ExportKeyword)
  const first = ts.isVariableStatement(node) ? node.declarationList.declarations[0] : undefined
  const name = first?.name ?? ts.getNameOfDeclaration(node as ts.DeclarationStatement)
  if (!exported || !name || !ts.isIdentifier(name)) return
  const hide: Edit = [
    exported.getStart(),
    (modifier(node, ts.SyntaxKind.DefaultKeyword) ?? exported).getEnd(),
    '',
  ]
  // Overloads, and a type and a value of one name, are exported or not as one.
  const isShared = siblings.some(
    (other) => other !== node && ts.isFunctionDeclaration(other) && other.name?.text === name.text,
  )
  // With one of its overloads gone, an implementation of the same signature takes its place.
  const parameters = (other: ts.Node): string =>
    ts.isFunctionDeclaration(other) ? other.parameters.map(print).join() : ''
  const twinned =
    isShared &&
    siblings.some(
      (other) =>
        other !== node &&
        ts.isFunctionDeclaration(other) &&
        other.name?.text === name.text &&
        parameters(other) === parameters(node),
    )
  const common = { span: span(node), name: span(name), hide: isShared ? undefined : hide, twinned }
  if (ts.isFunctionDeclaration(node) && !isHidden(node, siblings)) {
    const lead = `${keywords(node)}function${node.asteriskToken ? '*' : ''} ${name.text}`
    yield {
      ...callable(node, lead, node.getSourceFile().text.lastIndexOf('function', name.getStart())),
      ...common,
    }
  } else if (first && ts.isVariableStatement(node)) {
    yield { ...variable(node, first), ...common }
  } else if (ts.isInterfaceDeclaration(node) || ts.isEnumDeclaration(node)) {
    yield {
      ...closed(node, node.members, ts.isEnumDeclaration(node) ? 'Added,' : 'added: string;'),
      ...common,
    }
  } else if (ts.isTypeAliasDeclaration(node)) {
    const facts = ts.isTypeLiteralNode(node.type)
      ? closed(node, node.type.members, 'added: string;')
      : { contract: print(node), types: [span(node.type)] }
    yield { ...facts, ...common }
  } else if (ts.isClassDeclaration(node)) {
    const head = `${keywords(node)}class ${name.text}${generics(node)} ${node.heritageClauses?.map(print).join(' ') ?? ''}`
    yield { contract: head, ...common }
    for (const member of node.members.flatMap(
      (member) => classMember(member, node.members) ?? [],
    )) {
      yield { ...member, contract: `${head} {\n${member.contract}\n}` }
    }
  } else if (ts.isModuleDeclaration(node) && node.body && ts.isModuleBlock(node.body)) {
    for (const member of scope(node.body.statements)) {
      // In an ambient namespace, what is not exported is visible all the same.
      const hide = modifier(node, ts.SyntaxKind.DeclareKeyword) ? undefined : member.hide
      yield {
        ...member,
        hide,
        contract: `${keywords(node)}namespace ${name.text} {\n${member.contract}\n}`,
      }
    }
  }
}

function scope(statements: readonly ts.Statement[]): Facts[] {
  return statements.flatMap((node) => [...statement(node, statements)])
}

const files = JSON.parse(readFileSync(0, 'utf8')) as { path: string; text: string }[]
const facts = files.map(({ path, text }) => ({
  path,
  declarations: scope(ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true).statements),
}))
process.stdout.write(JSON.stringify(facts))
